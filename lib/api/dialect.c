/* Programs from the text of a module, and the translation of lowered text. */
#include "api/error.h"
#include "api/fork.h"
#include "api/kernel.h"
#include "api/program.h"
#include "codegen/codegen.h"
#include "codegen/ptx.h"
#include "ir/diagnostics.h"
#include "ir/source.h"

#include <mlir-c/AffineMap.h>

static bool parse_module(hybrid_program *program, const char *text, size_t length, const char *file) {
  HyPrototype *prototype = program->prototype;
  HySharedSource *source = hy_share_text(file, text, length);
  hy_sources_add(&prototype->arena, &prototype->sources, source);
  hy_source_release(source);
  /* The parser reads one byte past the end. */
  MlirStringRef terminated = mlirStringRefCreate(hy_copy_text(&program->arena, text, length), length);
  program->module = mlirOperationCreateParse(program->context, terminated, hy_ref(file));
  if (program->module.ptr && !hy_is(program->module, HY_BUILTIN_MODULE)) {
    MlirModule wrapper = mlirModuleCreateEmpty(mlirOperationGetLocation(program->module));
    mlirBlockAppendOwnedOperation(mlirModuleGetBody(wrapper), program->module);
    program->module = mlirModuleGetOperation(wrapper);
  }
  return program->module.ptr != NULL;
}

static bool refuse(MlirLocation at, const char *cause) {
  hy_error(at, "%s", cause);
  return false;
}

static bool read_dtype(MlirType type, MlirAttribute name, HyDtype *dtype) {
  if (mlirTypeIsAF16(type) || mlirTypeIsABF16(type)) {
    *dtype = mlirTypeIsAF16(type) ? HY_FLOAT16 : HY_BFLOAT16;
    return true;
  }
  if (mlirTypeIsAF32(type) || mlirTypeIsAF64(type)) {
    *dtype = mlirTypeIsAF32(type) ? HY_FLOAT32 : HY_FLOAT64;
    return true;
  }
  if (!mlirTypeIsAInteger(type) || !mlirIntegerTypeIsSignless(type))
    return false;
  if (name.ptr && mlirAttributeIsAString(name)) {
    MlirStringRef text = mlirStringAttrGetValue(name);
    return hy_dtype_from_name(text.data, text.length, dtype) && !hy_dtype_is_float(*dtype) &&
           hy_dtype_bits(*dtype) == hy_bits(type);
  }
  for (*dtype = HY_BOOL; *dtype <= HY_INT64; ++*dtype)
    if (hy_dtype_bits(*dtype) == hy_bits(type))
      return true;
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
         read_dtype(mlirShapedTypeGetElementType(hy_type(tensor)), dtype_name, &argument->dtype);
}

static bool read_size_names(HyArena *arena, MlirAttribute names, HyArgument *argument) {
  if (!names.ptr)
    return true;
  if (!mlirAttributeIsAArray(names) || mlirArrayAttrGetNumElements(names) != argument->rank)
    return false;
  for (int axis = 0; axis < argument->rank; axis++) {
    MlirAttribute name = mlirArrayAttrGetElement(names, axis);
    if (!mlirAttributeIsAString(name))
      return false;
    MlirStringRef text = mlirStringAttrGetValue(name);
    argument->size_names[axis] = text.length ? hy_copy_text(arena, text.data, text.length) : NULL;
  }
  return true;
}

static bool read_type(HyArena *arena, MlirOperation function, int position, HyArgument *argument) {
  MlirValue value = mlirBlockGetArgument(hy_body(function), position);
  MlirAttribute dtype_name = hy_signature_attr(function, "arg_attrs", position, HY_ATTR_DTYPE);
  if (mlirTypeIsAShaped(hy_type(value)))
    return read_tensor(value, dtype_name, argument) &&
           read_size_names(arena, hy_signature_attr(function, "arg_attrs", position, HY_ATTR_SIZES), argument);
  *argument = (HyArgument){.kind = HY_ARGUMENT_WEAK, .dtype = HY_INT64};
  if (mlirTypeIsAIndex(hy_type(value)))
    return true;
  bool is_known = read_dtype(hy_type(value), dtype_name, &argument->dtype);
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

static bool read_result(HyPrototype *prototype, MlirOperation terminator, int position) {
  MlirValue value = hy_operand(terminator, position);
  bool is_argument = mlirValueIsABlockArgument(value);
  HyArgument type;
  if ((!is_argument && !hy_is(hy_definer(value), HY_HYBRID_OUTPUT_TENSOR)) ||
      !read_tensor(value, hy_signature_attr(hy_parent(terminator), "res_attrs", position, HY_ATTR_DTYPE), &type))
    return refuse(mlirOperationGetLocation(terminator), "a kernel returns only its tensor arguments and its outputs");
  HyReturned result = {type.dtype, type.rank, is_argument ? (int)mlirBlockArgumentGetArgNumber(value) : -1, 0};
  if (is_argument)
    result.dtype = prototype->formals.items[result.argument].type.dtype;
  while (!hy_same(hy_operand(terminator, result.same_as), value))
    result.same_as++;
  HY_PUSH(&prototype->arena, &prototype->results, result);
  return true;
}

static bool read_function(HyPrototype *prototype, HyArena *scratch, MlirOperation function) {
  if (!hy_is_source_function(scratch, function))
    return false;
  for (int position = 0; position < mlirBlockGetNumArguments(hy_body(function)); position++)
    if (!hy_read_formal(prototype, scratch, function, position))
      return false;
  MlirOperation terminator = mlirBlockGetTerminator(hy_body(function));
  for (int position = 0; position < hy_operand_count(terminator); position++)
    if (!read_result(prototype, terminator, position))
      return false;
  prototype->returns_tuple = prototype->results.count > 1;
  prototype->name = hy_format(&prototype->arena, "%s", hy_text_attr(function, HY_ATTR_SYM_NAME));
  const char *file = "";
  int column;
  hy_location_place(mlirOperationGetLocation(function), &file, &prototype->line, &column);
  prototype->file = hy_format(&prototype->arena, "%s", file);
  hy_prototype_finish(prototype);
  return true;
}

static bool read_module(hybrid_program *program, HyArena *scratch) {
  MlirOperation function = mlirBlockGetFirstOperation(hy_body(program->module));
  if (!hy_is(function, HY_FUNC_FUNC) || hy_next(function).ptr || !hy_body(function).ptr ||
      mlirBlockGetNextInRegion(hy_body(function)).ptr)
    return refuse(mlirOperationGetLocation(program->module), "the module must hold just one func.func, of one block");
  if (hy_targets_gpu(program->module))
    return refuse(mlirOperationGetLocation(program->module),
                  "the options of a compilation choose its target; remove 'hybrid.gpu'");
  return read_function(program->prototype, scratch, function);
}

static hybrid_status from_text(const char *text, size_t length, const hybrid_source_options *given, bool is_kernel,
                               hybrid_program **program) {
  hybrid_source_options options;
  hybrid_status status = hy_read_source_options(given, &options);
  if (status)
    return status;
  HyArena arena = {0};
  HyMessages messages = {.arena = &arena};
  hy_block_fork();
  hybrid_program *created = hy_program_create();
  hy_messages_listen(&messages, created->context);
  if (!parse_module(created, text, length, options.file))
    status = hy_messages_fail(&messages, &created->prototype->sources, HYBRID_SYNTAX_ERROR);
  else if (is_kernel && !read_module(created, &arena))
    status = hy_messages_fail(&messages, &created->prototype->sources, HYBRID_VALUE_ERROR);
  hy_messages_stop(&messages, created->context);
  hy_allow_fork();
  hy_arena_free(&arena);
  if (status)
    hybrid_program_destroy(created);
  else
    *program = created;
  return status;
}

hybrid_status hybrid_program_from_dialect(const char *text, size_t length, const hybrid_source_options *options,
                                          hybrid_program **program) {
  if (!hy_clear_result(program) || !text)
    return HY_FAIL_NULL();
  return from_text(text, length, options, true, program);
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
  hybrid_status status = from_text(text, length, options, false, &lowered);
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
