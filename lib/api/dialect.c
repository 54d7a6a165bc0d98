/* Parameters from a function's arguments, and the translation of lowered text. */
#include "api/error.h"
#include "api/fork.h"
#include "api/program.h"
#include "api/standard.h"
#include "codegen/codegen.h"
#include "codegen/ptx.h"
#include "import/import.h"
#include "ir/diagnostics.h"

#include <mlir-c/AffineMap.h>

static bool refuse(MlirLocation at, const char *cause) {
  hy_error(at, "%s", cause);
  return false;
}

static bool read_layout(MlirValue tensor, HyArgument *argument) {
  MlirType type = hy_type(tensor);
  MlirAttribute layout = mlirMemRefTypeGetLayout(type);
  argument->is_strided = mlirAttributeIsAStridedLayout(layout);
  if (mlirMemRefTypeGetMemorySpace(type).ptr)
    return false;
  if (!argument->is_strided)
    return mlirAttributeIsAAffineMap(layout) && mlirAffineMapIsIdentity(mlirAffineMapAttrGetValue(layout));
  for (int axis = 0; axis < argument->rank; axis++)
    if (!hy_static_stride(tensor, axis, &argument->strides[axis]))
      argument->strides[axis] = HY_DYNAMIC;
  return mlirStridedLayoutAttrGetOffset(layout) == 0;
}

static bool read_tensor(MlirValue tensor, MlirAttribute dtype_name, HyArgument *argument) {
  if (!mlirTypeIsAMemRef(hy_type(tensor)) || hy_rank(tensor) > HY_MAX_RANK)
    return false;
  *argument = (HyArgument){.kind = HY_ARGUMENT_TENSOR, .rank = hy_rank(tensor)};
  for (int axis = 0; axis < argument->rank; axis++)
    argument->sizes[axis] = hy_static_size(tensor, axis) < 0 ? HY_DYNAMIC : hy_static_size(tensor, axis);
  return read_layout(tensor, argument) &&
         hy_read_dtype(mlirShapedTypeGetElementType(hy_type(tensor)), dtype_name, &argument->dtype);
}

static bool read_type(HyArena *arena, MlirOperation function, int position, HyArgument *argument) {
  MlirValue value = mlirBlockGetArgument(hy_body(function), position);
  MlirAttribute dtype_name = hy_signature_attr(function, "arg_attrs", position, HY_ATTR_DTYPE);
  if (mlirTypeIsAShaped(hy_type(value)))
    return read_tensor(value, dtype_name, argument) &&
           hy_read_size_names(arena, hy_signature_attr(function, "arg_attrs", position, HY_ATTR_SIZES), argument);
  *argument = (HyArgument){.kind = HY_ARGUMENT_WEAK, .dtype = HY_INT64};
  if (mlirTypeIsAIndex(hy_type(value)))
    return true;
  bool is_known = hy_read_dtype(hy_type(value), dtype_name, &argument->dtype);
  if (argument->dtype != HY_FLOAT64 && argument->dtype != HY_BOOL)
    argument->kind = HY_ARGUMENT_SCALAR;
  return is_known;
}

bool hy_read_formal(HyPrototype *prototype, HyArena *scratch, MlirOperation function, int position) {
  MlirValue value = mlirBlockGetArgument(hy_body(function), position);
  HyFormal formal = {.name = hy_format(&prototype->arena, "%s", hy_tensor_name(scratch, value)),
                     .slot = position,
                     .is_written = hy_signature_attr(function, "arg_attrs", position, HY_ATTR_WRITTEN).ptr != NULL};
  if (!read_type(&prototype->arena, function, position, &formal.type))
    return refuse(mlirValueGetLocation(value),
                  "a kernel cannot take an argument of this type or with these attributes");
  HyOps users = hy_users(scratch, value);
  HY_EACH (user, users)
    if (hy_is(*user, HY_HYBRID_STORE) && hy_same(hy_operand(*user, 1), value) && !formal.is_written)
      return refuse(mlirOperationGetLocation(*user), "an argument that is stored to needs 'hybrid.written'");
  HY_PUSH(&prototype->arena, &prototype->formals, formal);
  return true;
}

static hybrid_status from_text(const char *text, size_t length, const hybrid_source_options *given,
                               hybrid_program **program) {
  hybrid_source_options options;
  hybrid_status status = hy_read_source_options(given, &options);
  if (status)
    return status;
  hy_block_fork();
  *program = hy_program_create();
  status = hy_parse_into(*program, text, length, options.file);
  hy_allow_fork();
  return status;
}

static hybrid_status translate(HyJob *job, bool to_ptx, char **result) {
  HyCode code;
  bool done = to_ptx ? hy_generate_gpu_code(&job->arena, job->module, HY_CODE_ASSEMBLY, &code)
                     : hy_generate_code(&job->arena, job->module, HY_CODE_TRANSLATED, &code);
  return done ? hy_return_text(code.data, result) : hy_job_fail(job);
}

static hybrid_status translate_text(const char *text, size_t length, const hybrid_source_options *options, bool to_ptx,
                                    char **result) {
  hybrid_program *lowered = NULL;
  HyJob job;
  hybrid_status status = from_text(text, length, options, &lowered);
  if (!status)
    status = hy_job_begin(&job, lowered, NULL);
  if (!status)
    status = hy_job_end(&job, translate(&job, to_ptx, result));
  hybrid_program_destroy(lowered);
  return status;
}

hybrid_status hybrid_translate_to_llvm(const char *text, size_t length, const hybrid_source_options *options,
                                       char **llvm) {
  return hy_clear_result(llvm) && text ? translate_text(text, length, options, false, llvm) : HY_FAIL_NULL();
}

hybrid_status hybrid_translate_to_ptx(const char *text, size_t length, const hybrid_source_options *options,
                                      char **ptx) {
  return hy_clear_result(ptx) && text ? translate_text(text, length, options, true, ptx) : HY_FAIL_NULL();
}
