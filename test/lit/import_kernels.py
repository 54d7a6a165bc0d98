"""Prints each function of a file in the hybrid dialect, for `hybrid-opt --split-input-file`, with remarks turned on.

A function's docstring is its signature.
"""

import ast
import subprocess
import sys
from pathlib import Path


def imported(path, function):
    command = ["hybrid-translate", "--import-hybrid", path, "--mlir-print-debuginfo", "--kernel", function.name]
    text = subprocess.check_output([*command, "--signature", ast.get_docstring(function)], text=True)
    return text.replace("module {", "module attributes {hybrid.explain} {", 1)


functions = [node for node in ast.parse(Path(sys.argv[1]).read_text()).body if isinstance(node, ast.FunctionDef)]
print("// -----\n".join(imported(sys.argv[1], function) for function in functions))
