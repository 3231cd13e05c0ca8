"""Models written out by hand, in XGBoost's own format so that it can score them too.

A tree is a leaf value, or (feature, threshold or set of codes, left, right), with "left" as a
fifth item if missing values go there.
"""

import json

import xgboost as xgb

import xgbcodegen

# Each would act on a page, a terminal or a reader if it were not kept as text.
HOSTILE = [
    "</script><script>window.hacked=1</script>",
    '"><img src=x onerror="window.hacked=1">',
    "<!--<script>",
    "a\x1b[2J\x07\rb\nc\x9b",
    "\u202eevil\u2066\u2028",
    "{{ 7*7 }} &amp; $x$ ]]> \uffff",
    "__proto__",
    "年齢 \U0001f332",
]


def saved(trees, names=("a", "b", "c"), base_score=0.5, objective="reg:squarederror"):
    documents = [_tree(tree, number, len(names)) for number, tree in enumerate(trees)]
    categorical = {
        tree["split_indices"][node] for tree in documents for node in tree["categories_nodes"]
    }
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": list(range(len(trees) + 1)),
        "tree_info": [0] * len(trees),
        "trees": documents,
    }
    learner = {
        "attributes": {},
        "feature_names": list(names),
        "feature_types": ["c" if at in categorical else "float" for at in range(len(names))],
        "gradient_booster": {"model": model, "name": "gbtree"},
        "learner_model_param": {
            "base_score": str(base_score),
            "num_class": "0",
            "num_feature": str(len(names)),
            "num_target": "1",
        },
        "objective": {"name": objective, "reg_loss_param": {"scale_pos_weight": "1"}},
    }
    return json.dumps({"learner": learner, "version": [3, 0, 5]}, ensure_ascii=False).encode()


def model(trees, missing=None, **options):
    return xgbcodegen.load(saved(trees, **options), missing=missing)


def booster(trees, **options):
    return xgb.Booster(model_file=bytearray(saved(trees, **options)))


def hostile(shift=0.0):
    trees = [(at, 1 + shift, -1.0, (at - 1, 2, 0.5, 1 + shift)) for at in range(1, len(HOSTILE))]
    return saved(trees, names=HOSTILE)


def chain(depth, n_features=3):
    tree = 1.0
    for level in range(depth, 0, -1):
        tree = (level % n_features, level, level / 512 - 0.25, tree)
    return tree


def _tree(root, number, n_features):
    nodes, lefts, parents = [root], [], [2**31 - 1]
    for at, node in enumerate(nodes):
        lefts.append(len(nodes) if isinstance(node, tuple) else -1)
        if isinstance(node, tuple):
            nodes += node[2:4]
            parents += [at, at]
    covers = [10.0] * len(nodes)
    for at in reversed(range(len(nodes))):
        if lefts[at] > 0:
            covers[at] = covers[lefts[at]] + covers[lefts[at] + 1]
    splits = [node if isinstance(node, tuple) else (0, node) for node in nodes]
    sets = {at: sorted(split[1]) for at, split in enumerate(splits) if isinstance(split[1], set)}
    sizes = [len(codes) for codes in sets.values()]
    return {
        "id": number,
        "left_children": lefts,
        "right_children": [left + (left > 0) for left in lefts],
        "parents": parents,
        "split_indices": [split[0] for split in splits],
        "split_conditions": [0.0 if at in sets else float(s[1]) for at, s in enumerate(splits)],
        "split_type": [int(at in sets) for at in range(len(nodes))],
        "default_left": [int(split[4:] == ("left",)) for split in splits],
        "categories": [code for codes in sets.values() for code in codes],
        "categories_nodes": list(sets),
        "categories_segments": [sum(sizes[:at]) for at in range(len(sizes))],
        "categories_sizes": sizes,
        "base_weights": [0.0] * len(nodes),
        "loss_changes": [float(left > 0) for left in lefts],
        "sum_hessian": covers,
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(n_features),
            "num_nodes": str(len(nodes)),
            "size_leaf_vector": "1",
        },
    }
