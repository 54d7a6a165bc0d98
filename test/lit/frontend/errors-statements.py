# RUN: not hybrid-translate --import-hybrid %s --signature 'float32[4]' 2>&1 | FileCheck %s --implicit-check-not=error:


def statements(a):
    # CHECK: :[[#@LINE+1]]:5: error: 'try' is not supported in a kernel; test the condition first with 'if'
    try:
        pass
    finally:
        pass
    # CHECK: :[[#@LINE+1]]:5: error: 'del' is not supported in a kernel; leave it out, since an array is freed where its block ends
    del a
    # CHECK: :[[#@LINE+1]]:5: error: 'import' is not supported in a kernel; import outside the kernel
    import math
    # CHECK: :[[#@LINE+1]]:5: error: 'def' is not supported in a kernel; define the helper outside the kernel
    def inner():
        pass
    # CHECK: :[[#@LINE+1]]:10: error: 'with' takes only attr(...) or block_realize(...) in a kernel
    with open("file"):
        pass
    # CHECK: :[[#@LINE+1]]:20: error: 'a' is a tensor of rank 1, but a tuple of at least 1 is needed here
    first, *rest = a
    # CHECK: :[[#@LINE+1]]:15: error: comprehensions are not supported in a kernel; write a loop, or an expression on whole arrays
    squares = [i * i for i in range(4)]
    # CHECK: :[[#@LINE+1]]:13: error: lambdas are not supported in a kernel; define the helper outside the kernel
    twice = lambda x: 2 * x
    # CHECK: :[[#@LINE+1]]:12: error: an f-string can stand only in 'assert', 'raise' or print()
    text = f"{a}"
