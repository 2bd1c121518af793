from mapdiff.cli import main

main(prog_name="mapdiff")
