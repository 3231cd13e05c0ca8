// The tree browser. Names reach the page only through textContent, and only the open part of one
// tree is ever in the document, so a large model costs nothing until it is looked at.
const OPEN_NODES = 25, OPEN_LEVELS = 4; // at first a tree unfolds no further than these allow
const LEAST_ZOOM = 0.78; // a drawing shrinks this far to fit its pane, and then scrolls

const byId = (id) => document.getElementById(id);

function add(parent, tag, className, text) {
  const element = parent.appendChild(document.createElement(tag));
  if (className) element.className = className;
  if (text !== undefined) element.textContent = text;
  return element;
}

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

// A tree's nodes are in pre-order: the subtree of n is n to n + size[n], and its left child is n + 1.
function browse({ names, trees, answers }) {
  const picture = byId("picture"), code = byId("code"), list = byId("tree-list");
  let current, nodes, wanted = new Set(), open = new Set(), chosen = -1, lines = [];

  const isLeaf = (node) => nodes.size[node] === 1;
  const children = (node) => [node + 1, node + 1 + nodes.size[node + 1]];
  const holds = (node, other) => node <= other && other < node + nodes.size[node];
  const allNodes = () => [...nodes.id.keys()];
  const matches = (node) => wanted.has(nodes.feature[node]);

  function pathTo(target) {
    const path = [];
    for (let node = 0; node !== target; node = children(node).find((child) => holds(child, target))) {
      path.push(node);
    }
    return path;
  }

  function drawNode(parent, node, peak) {
    const branch = add(parent, "div", "branch");
    if (node !== 0) add(branch, "span", "answer", answers[nodes.answer[node]]);
    const box = add(branch, "button", isLeaf(node) ? "node leaf" : "node split");
    box.dataset.node = node;
    box.title = add(box, "span", "label", nodes.label[node]).textContent;
    const details = [`${isLeaf(node) ? "leaf" : "node"} ${nodes.id[node]}`, nodes.detail[node]];
    add(box, "span", "detail", details.filter(Boolean).join(", "));
    box.classList.toggle("match", matches(node));
    box.classList.toggle("chosen", holds(node, chosen));
    if (isLeaf(node)) {
      const value = Number(nodes.label[node]) || 0;
      box.classList.toggle("down", value < 0);
      box.style.setProperty("--strength", `${10 + (30 * Math.abs(value)) / peak}%`);
      return;
    }
    box.setAttribute("aria-expanded", open.has(node));
    if (open.has(node)) return add(branch, "div", "children");
    add(branch, "button", "more", `+${(nodes.size[node] + 1) / 2} leaves`).dataset.node = node;
  }

  function draw() {
    const peak = allNodes().reduce((most, node) => Math.max(most, Math.abs(nodes.label[node]) || 0), 1e-30);
    const drawing = document.createDocumentFragment();
    const pending = [[drawing, 0]];
    for (const [parent, node] of pending) {
      const below = drawNode(parent, node, peak);
      if (below) pending.push(...children(node).map((child) => [below, child]));
    }
    const { scrollLeft, scrollTop } = picture;
    picture.replaceChildren(drawing);
    const fit = (picture.clientWidth - 36) / picture.firstChild.offsetWidth;
    picture.firstChild.style.zoom = Math.min(1, Math.max(LEAST_ZOOM, fit));
    picture.scrollTo(scrollLeft, scrollTop);
  }

  function centre(pane, element) {
    const inner = element.getBoundingClientRect(), outer = pane.getBoundingClientRect();
    pane.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
  }

  async function show(tree) {
    current = tree;
    list.value = tree.number;
    const body = typeof tree.body === "string" ? await unpack(tree.body) : tree.body;
    if (tree !== current) return; // another was chosen meanwhile
    nodes = body;
    chosen = -1;
    open = new Set();
    let level = [0];
    for (let count = 1, depth = 0; depth < OPEN_LEVELS; depth++, level = level.flatMap(children)) {
      level = level.filter((node) => !isLeaf(node));
      count += 2 * level.length;
      if (count > OPEN_NODES) break;
      level.forEach((node) => open.add(node));
    }
    const found = allNodes().filter(matches);
    found.flatMap(pathTo).forEach((node) => open.add(node));
    byId("tree-title").textContent = tree.title;
    draw();
    picture.scrollLeft = code.scrollTop = 0;
    centre(picture, picture.querySelector(".match") ?? picture.querySelector(".node"));
    code.replaceChildren();
    lines = body.code.split("\n").map((line) => add(code, "span", "line", `${line}\n`));
  }

  function choose(leaf) {
    chosen = leaf;
    const comment = `# leaf ${nodes.id[leaf]}\n`;
    for (const line of lines) {
      if (line.classList.toggle("chosen", line.textContent.endsWith(comment))) centre(code, line);
    }
  }

  function search() {
    const query = byId("search").value.toLowerCase();
    const where = (test) => names.filter(([, name]) => query && test(name.toLowerCase())).map(([column]) => column);
    const exact = where((name) => name === query);
    wanted = new Set(exact.length ? exact : where((name) => name.includes(query.trim())));
    const found = query ? trees.filter((tree) => tree.features.some((column) => wanted.has(column))) : trees;
    const options = document.createDocumentFragment();
    for (const tree of found) options.append(new Option(tree.name, tree.number));
    list.replaceChildren(options);
    byId("count").textContent = `${found.length.toLocaleString("en")} of ${trees.length.toLocaleString("en")} trees`;
    show(found.includes(current) ? current : (found[0] ?? current));
  }

  function step(by) {
    const option = list.options[list.selectedIndex + by];
    if (option) show(trees[option.value - trees[0].number]);
  }

  picture.addEventListener("click", (event) => {
    const button = event.target.closest("[data-node]");
    if (!button) return;
    const node = Number(button.dataset.node);
    const top = button.getBoundingClientRect().top;
    if (isLeaf(node)) choose(node);
    else if (!open.delete(node)) open.add(node);
    draw();
    const redrawn = picture.querySelector(`[data-node="${node}"]`);
    picture.scrollTop += redrawn.getBoundingClientRect().top - top;
    redrawn.focus({ preventScroll: true });
  });
  byId("unfold").addEventListener("click", () => {
    open = new Set(allNodes());
    draw();
    centre(picture, picture.querySelector(".node"));
  });
  byId("search").addEventListener("input", search);
  byId("previous").addEventListener("click", () => step(-1));
  byId("next").addEventListener("click", () => step(1));
  list.addEventListener("change", () => step(0));
  for (const [, name] of names) byId("names").append(new Option(name, name));
  current = trees[0];
  search();
}

browse(JSON.parse(byId("data").textContent));
