# RUN: not hybrid-translate --import-hybrid %s --signature 'float32[N], int32[4]' 2>&1 \
# RUN:   | FileCheck %s --implicit-check-not=error:


def loops(a, n):
    # CHECK: :[[#@LINE+1]]:14: error: range() takes at least 1 argument, but 0 are given
    for i in range():
        pass
    # CHECK: :[[#@LINE+1]]:20: error: a float cannot be a loop bound; write int(len(a) / 2)
    for i in range(len(a) / 2):
        pass
    # CHECK: :[[#@LINE+1]]:26: error: a loop's step cannot be 0
    for i in range(0, 4, 0):
        pass
    # CHECK: :[[#@LINE+1]]:26: error: a bound of const_range must be known at compile time, but this comes from a parameter or a size that is given only at run time
    for i in const_range(len(a)):
        pass
    # CHECK: :[[#@LINE+1]]:14: error: unknown function 'paralel'; did you mean 'parallel'?
    for i in paralel(4):
        # CHECK: :[[#@LINE+1]]:16: error: unknown name 'missing'
        a[i] = missing
    # CHECK: :[[#@LINE+1]]:19: error: '4' is an int, but a tuple of sizes is needed here
    for i in grid(4):
        pass
    # CHECK: :[[#@LINE+1]]:9: error: cannot unpack a tuple of 1 into 2 names
    for i, j in grid(a.shape):
        pass
    # CHECK: :[[#@LINE+1]]:9: error: a loop's variable must be a name
    for a[0] in range(4):
        pass
    # CHECK: :[[#@LINE+1]]:13: error: range() can stand only in a 'for' statement
    steps = range(4)
