from xgbcodegen.cli import main

main(prog_name="xgbcodegen")
