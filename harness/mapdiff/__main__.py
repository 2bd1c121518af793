from mapdiff.cli import program

program()
