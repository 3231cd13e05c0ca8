"""Builds one scorer with a program of the test's own in place of the driver."""

from tests.checks import require_tools
from xgbcodegen.codegen.languages import find_language
from xgbcodegen.codegen.rendering import render_files, render_template
from xgbcodegen.codegen.scorer import Scorer
from xgbcodegen.running.programs import commands_of
from xgbcodegen.running.toolchains import run_tool

LANGUAGES = ["csharp", "go", "java", "javascript", "rust"]


def write_scorers(models, lang, folder, **options):
    """Write each model, by name, where the language's recipe expects it, with the driver."""
    language = find_language(lang)
    recipe = language.recipe
    require_tools(*(words[0] for words in (*recipe.build, recipe.run) if "/" not in words[0]))
    scorers = [Scorer.of(model, language, name=name, **options) for name, model in models.items()]
    sources = [recipe.source.format(name=name) for name in models]
    texts = {
        folder / file: render_template(lang, template, scorers=scorers)
        for file, template in recipe.files.items()
    }
    for scorer, source in zip(scorers, sources, strict=True):
        texts |= render_files(scorer, folder / source)
    for path, text in texts.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return sources


def run(lang, folder, *command):
    return run_tool(command, folder, find_language(lang).recipe.environment)


def run_program(program, model, lang, folder, **options):
    """What the program prints, line by line."""
    recipe = find_language(lang).recipe
    sources = write_scorers({"Scorer": model}, lang, folder, **options)
    (folder / next(iter(recipe.files))).write_text(program, encoding="utf-8")
    printed = [run(lang, folder, *command) for command in commands_of(recipe, sources)]
    return printed[-1].splitlines()
