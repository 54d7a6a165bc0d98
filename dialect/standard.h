/* Upstream's way from tensors and `linalg` to loops on memrefs. Its passes are made here, and not looked up by name, so
 * that a process which never imports such IR never registers them. */
#ifndef HY_DIALECT_STANDARD_H
#define HY_DIALECT_STANDARD_H

#include <mlir-c/IR.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Adds `linalg`, `tensor` and `bufferization`, which load when an operation names them. */
void hy_register_standard_dialects(MlirDialectRegistry registry);

/* Like MLIR's tools, it wraps the operations in a module unless they are one. The text ends with a NUL, which its
 * length does not count. Null after an error. */
MlirOperation hy_parse_mlir(MlirContext context, MlirStringRef text, const char *file);

/* Null unless it is a structured `linalg` operation. */
MlirAttribute hy_indexing_maps(MlirOperation op);

/* A string of a dense or resource attribute's elements, a bool in a byte. Null if it has none, or they are elided. */
MlirAttribute hy_element_bytes(MlirAttribute elements);

/* Each of these takes a module, and returns false after an error. */

/* Turns branches between blocks into `scf`. */
bool hy_structure_branches(MlirOperation module);
/* Makes `linalg` operations with indexing maps of softmax, packing, and arithmetic on whole tensors. */
bool hy_decompose_tensor_operations(MlirOperation module);
/* Replaces each tensor by a memref. An argument is written only if it is `bufferization.writable`. */
bool hy_bufferize(MlirOperation module);
/* Replaces `linalg`, `scf.forall` and `affine.delinearize_index` by plain loops and `affine.apply`. */
bool hy_expand_structured_operations(MlirOperation module);

#ifdef __cplusplus
}
#endif

#endif
