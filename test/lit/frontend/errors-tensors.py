# RUN: not hybrid-translate --import-hybrid %s --signature 'float32[4,N], int32[4]' 2>&1 \
# RUN:   | FileCheck %s --implicit-check-not=error:


def tensors(a, n):
    # CHECK: :[[#@LINE+1]]:5: error: too many indices: 'a' has rank 2, but 3 are given
    a[0, 0, 0] = 1.0
    # CHECK: :[[#@LINE+1]]:15: error: too many indices: 'a[0][0]' is already a number
    a[0, 0] = a[0][0][0]
    # CHECK: :[[#@LINE+1]]:15: error: 'a[1]' is a view of rank 1, not a number; give it 1 more index, or reduce it, as .sum() and .any() do
    a[0, 0] = a[1]
    # CHECK: :[[#@LINE+1]]:13: error: a slice's step cannot be 0
    c = a[::0]
    # CHECK: :[[#@LINE+1]]:5: error: cannot assign to an item of a tuple or list; for values that change, use np.array([...])
    a.shape[0] = 1
    # CHECK: :[[#@LINE+1]]:5: error: cannot unpack a tuple of 2 into 3 names
    rows, columns, depth = a.shape
    # CHECK: :[[#@LINE+1]]:17: error: index 2 is out of range for 'a.shape', a tuple of 2
    d = a.shape[2]
    # CHECK: :[[#@LINE+1]]:18: error: a bound of a tuple's slice must be known at compile time, as a literal or the variable of a const_range loop is
    e = a.shape[:n[0]]
    # CHECK: :[[#@LINE+1]]:9: error: only a tuple can be added to a tuple; one of a single item is written (1,)
    f = a.shape + 1
    # CHECK: :[[#@LINE+1]]:19: error: a size cannot be negative, but this is -1
    h = allocate((-1,))
    # CHECK: :[[#@LINE+1]]:18: error: a tensor has at most 8 axes, not 9
    i = allocate((1,) * 9)
    # CHECK: :[[#@LINE+1]]:24: error: the shape of an output cannot depend on tensor data, or on a loop other than const_range
    j = output_tensor((n[0],))
    # CHECK: :[[#@LINE+1]]:9: error: 'a if n[0] > 0 else n' is float32 of rank 2 on one path and int32 of rank 1 on another, but a loop or a run-time condition must keep both; convert one with .astype(), or use a new name
    k = a if n[0] > 0 else n
    for row in range(4):
        # CHECK: :[[#@LINE+1]]:13: error: an output cannot be declared in a loop; for a temporary, use allocate
        m = output_tensor((4,))
