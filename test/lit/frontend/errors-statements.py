# RUN: not hybrid-translate --import-hybrid %s --signature 'float32[4]' 2>&1 | FileCheck %s --implicit-check-not=error:


def statements(a):
    # CHECK: :[[#@LINE+1]]:5: error: 'while' is not supported in a kernel; use a 'for' loop to an upper bound, with an 'if' inside
    while True:
        pass
    for i in range(4):
        # CHECK: :[[#@LINE+1]]:9: error: 'break' is not supported in a kernel; keep a flag, and test it with 'if'
        break
    for i in range(4):
        # CHECK: :[[#@LINE+1]]:9: error: 'continue' is not supported in a kernel; put the rest of the body under an 'if'
        continue
    for i in range(4):
        pass
    # CHECK: :[[#@LINE+1]]:5: error: 'for ... else' is not supported in a kernel
    else:
        pass
    for i in range(4):
        # CHECK: :[[#@LINE+1]]:9: error: 'return' cannot stand inside a loop
        return a
    # CHECK: :[[#@LINE+1]]:5: error: 'try' is not supported in a kernel
    try:
        pass
    finally:
        pass
    # CHECK: :[[#@LINE+1]]:5: error: 'raise' is not supported in a kernel; use 'assert'
    raise ValueError
    # CHECK: :[[#@LINE+1]]:5: error: 'del' is not supported in a kernel
    del a
    # CHECK: :[[#@LINE+1]]:5: error: 'import' is not supported in a kernel
    import math
    # CHECK: :[[#@LINE+1]]:5: error: 'def' is not supported in a kernel; define the helper outside the kernel
    def inner():
        pass
    # CHECK: :[[#@LINE+1]]:10: error: 'with' takes only attr(...) or block_realize(...) in a kernel
    with open("file"):
        pass
    # CHECK: :[[#@LINE+1]]:12: error: a starred target is not supported in a kernel; take a slice of the tuple
    first, *rest = a.shape
    # CHECK: :[[#@LINE+1]]:15: error: comprehensions are not supported in a kernel
    squares = [i * i for i in range(4)]
    # CHECK: :[[#@LINE+1]]:13: error: lambdas are not supported in a kernel
    twice = lambda x: 2 * x
    # CHECK: :[[#@LINE+1]]:12: error: complex numbers are not supported in a kernel
    a[0] = 1j
    # CHECK: :[[#@LINE+1]]:12: error: f-strings are not supported in a kernel
    text = f"{a}"
    # CHECK: :[[#@LINE+1]]:5: error: unknown function 'print'; it works only when the kernel is run by .interpret
    print(a[0])
