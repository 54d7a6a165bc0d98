# RUN: %try-kernels %to-affine --hybrid-apply-early-steps | FileCheck %s --implicit-check-not=affine.for
# RUN: FileCheck %s --check-prefix=SAYS --implicit-check-not=error: < %t


# CHECK-LABEL: func @double
# CHECK:      affine.for
# CHECK:      hybrid.unroll = 2
# SAYS: <schedule>:1:1: error: cannot apply 'twist i': there is no such step; the steps are split, reorder,
# SAYS: <schedule>:2:1: error: cannot apply 'split i 4 io': write 'split LOOP LENGTH OUTER INNER'
# SAYS: <schedule>:1:9: error: cannot apply 'split i four io ii': 'four' is not a whole number from 1 to
# SAYS: <schedule>:1:9: error: cannot apply 'split i 0 io ii': '0' is not a whole number from 1 to
# SAYS: <schedule>:1:9: error: cannot apply 'shift i 2147483648': '2147483648' is not a whole number from -
# SAYS: <schedule>:1:9: error: cannot apply 'version 2': this schedule needs a later release
# SAYS: <schedule>:2:1: error: cannot apply 'version 1': a version is one number, and stands before every step
# SAYS: <schedule>:2:1: error: cannot apply 'unroll i': it comes after 'end'
def double(a):
    """float32[8]
    version 1  # This and the next line are comments.
    # twist i
       unroll   i 2

    twist i

    unroll i
    split i 4 io

    split i four io ii

    split i 0 io ii

    shift i 2147483648

    version 2

    unroll i
    version 1

    end
    unroll i
    """
    for i in range(8):
        a[i] *= 2
