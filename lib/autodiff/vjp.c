/* Needs: kernels in the hybrid dialect.
 * Leaves: in place of each, its vector-Jacobian product. That takes the kernel's arguments and a cotangent for each
 * float result, and returns a gradient for each float tensor among the arguments. */
#include "autodiff/vjp.h"

#include "autodiff/signature.h"
#include "autodiff/sweep.h"
#include "ir/clone.h"
#include "ir/diagnostics.h"
#include "ir/source.h"
#include "rewrite/tidy.h"

/* Each round may put checkpoints into the kernel. */
enum { MOST_ROUNDS = 8 };

typedef struct Job {
  HyArena *arena;
  MlirOperation kernel;
  const HyVjpRequest *request;
  HyWinners winners;
  HyLinear **corners; /* For each seed: the sizes of the corner that it goes with, in the kernel's values, or NULL. */
} Job;

static MlirValue argument(MlirOperation function, int position) {
  return mlirBlockGetArgument(hy_body(function), position);
}

static int argument_count(MlirOperation function) {
  return (int)mlirBlockGetNumArguments(hy_body(function));
}

/* The tensor that goes with a seed or, past those, with a saved value. */
static MlirValue left_behind(const Job *job, int position) {
  return hy_operand(mlirBlockGetTerminator(hy_body(job->kernel)), position);
}

static HyLinear *recalled_sizes(HySweep *sweep, HyBuilder *b, MlirValue tensor) {
  if (!hy_definer(tensor).ptr)
    return hy_sizes(b, hy_mapped(&sweep->recalled, tensor));
  HyLinear *sizes = HY_NEW(b->arena, HyLinear, hy_rank(tensor));
  for (int axis = 0; axis < hy_rank(tensor); axis++)
    hy_find_size(b->arena, tensor, axis, &sizes[axis]);
  return hy_recall_index(sweep, NULL, sizes, hy_rank(tensor));
}

static void check_shape(HyBuilder *b, MlirValue given, const HyLinear *sizes) {
  const HyLinear *own = hy_sizes(b, given);
  for (int axis = 0; axis < hy_rank(given); axis++) {
    MlirValue found = hy_linear_value(b, own[axis]);
    MlirValue due = hy_linear_value(b, sizes[axis]);
    const char *message = hy_format(b->arena, "axis %d of '%s' has size {}, but that of the result has {}", axis,
                                    hy_tensor_name(b->arena, given));
    hy_check(b, hy_cmpi(b, HY_EQ, found, due), "ValueError", message, HY_VALUES(found, due), 0);
  }
}

static bool is_seeded_once(const Job *job, MlirValue tensor) {
  int count = 0;
  for (int i = 0; i < job->request->seeds.count; i++)
    count += hy_same(left_behind(job, i), tensor);
  return count == 1;
}

/* The kernel's last results are the shapes of the corners, which it now reads before it returns. */
static HyLinear **read_corners(const Job *job) {
  HyCompanions seeds = job->request->seeds;
  HyLinear **corners = HY_NEW(job->arena, HyLinear *, seeds.count + job->request->saved.count);
  HyBuilder b = hy_before(job->arena, mlirBlockGetTerminator(hy_body(job->kernel)));
  for (int i = 0, position = seeds.count + job->request->saved.count; i < seeds.count; i++) {
    if (!seeds.items[i].cut_to)
      continue;
    MlirValue whole = left_behind(job, i), shape = left_behind(job, position++);
    corners[i] = HY_NEW(job->arena, HyLinear, hy_rank(whole));
    for (int axis = 0; axis < hy_rank(whole); axis++) {
      hy_find_size(job->arena, whole, axis, &corners[i][axis]);
      if (axis >= hy_static_size(shape, 0)) /* The axis of a complex number's parts. */
        continue;
      MlirValue size = hy_load(&b, shape, (HyLinear[]){hy_linear_constant(axis)});
      corners[i][axis] = hy_linear_atom(job->arena, hy_convert(&b, HY_ARITH_INDEX_CAST, size, hy_index_type(&b)));
    }
  }
  return corners;
}

static void take_companions(const Job *job, HySweep *sweep, HyBuilder *b, MlirOperation gradient) {
  int seeds = job->request->seeds.count;
  for (int i = 0; i < seeds + job->request->saved.count; i++) {
    MlirValue tensor = left_behind(job, i);
    check_shape(b, argument(gradient, argument_count(job->kernel) + i),
                job->corners[i] ? hy_recall_index(sweep, NULL, job->corners[i], hy_rank(tensor))
                                : recalled_sizes(sweep, b, tensor));
  }
  for (int i = 0; i < seeds + job->request->saved.count; i++) {
    HyTensor *tensor = hy_tensor(sweep, left_behind(job, i));
    MlirValue given = argument(gradient, argument_count(job->kernel) + i);
    if (i >= seeds)
      tensor->saved = given;
    else if (!tensor->adjoint.ptr && !job->corners[i] && is_seeded_once(job, tensor->value) &&
             hy_keeps_adjoint(sweep, tensor))
      tensor->adjoint = given;
    else if (hy_is_active(sweep, tensor->value))
      hy_transfer(*b, given, hy_adjoint_of(sweep, tensor),
                  job->corners[i] ? hy_sizes(b, given) : recalled_sizes(sweep, b, tensor->value), true);
  }
}

/* `end` marks where they stop. The outputs' sizes must not wait for the replay, so they later move in front of it. */
static HyValues declare_results(HySweep *sweep, HyBuilder *b, HyValues wanted, MlirOperation *end) {
  HyValues results = {0};
  HY_EACH (value, wanted) {
    HyLinear *sizes = recalled_sizes(sweep, b, *value);
    MlirType element = hy_element_type(hy_type(*value));
    const char *name = hy_format(b->arena, "d%s", hy_tensor_name(b->arena, *value));
    MlirValue result = hy_output(b, name, element, hy_rank(*value), sizes);
    HY_PUSH(b->arena, &results, result);
    bool is_half = !mlirTypeEqual(element, hy_working_type(element));
    hy_tensor(sweep, *value)->adjoint = is_half ? hy_temporary_like(b, "", result, hy_working_type(element)) : result;
  }
  *end = hy_definer(hy_bool(b, true));
  return results;
}

static void move_to_front(HyArena *arena, MlirOperation first, MlirOperation last) {
  HyBuilder b = hy_at_start(arena, mlirOperationGetBlock(first));
  for (MlirOperation op = first, next; op.ptr != last.ptr; op = next) {
    next = hy_next(op);
    hy_insert(&b, op);
  }
}

/* Null after an error. */
static MlirOperation sweep_kernel(const Job *job, HySweep *sweep, MlirOperation model) {
  HyValues wanted = {0};
  HY_EACH (position, job->request->wanted)
    HY_PUSH(job->arena, &wanted, argument(job->kernel, *position));
  if (!hy_sweep_begin(sweep, wanted, job->request->seeds.count))
    return HY_NO_OP;
  HyBuilder b = hy_before(job->arena, model);
  MlirOperation gradient = hy_clone(&b, model, &(HyMap){0});
  for (int i = 0; i < argument_count(job->kernel); i++)
    hy_map_value(job->arena, &sweep->recalled, argument(job->kernel, i), argument(gradient, i));
  HyFrame *frame = hy_open_frame(sweep, hy_body(job->kernel), hy_body(gradient));
  b = hy_at_end(job->arena, frame->backward);
  MlirOperation first = hy_definer(hy_bool(&b, true));
  MlirOperation last;
  HyValues results = declare_results(sweep, &b, wanted, &last);
  take_companions(job, sweep, &b, gradient);
  hy_reverse(sweep, frame);
  move_to_front(job->arena, first, last);
  for (int i = 0; i < results.count; i++) {
    MlirValue adjoint = hy_tensor(sweep, wanted.items[i])->adjoint;
    if (!hy_same(adjoint, results.items[i]))
      hy_transfer(b, adjoint, results.items[i], hy_sizes(&b, adjoint), false);
  }
  hy_build(&b, HY_FUNC_RETURN, (HyOpParts){.operands = {results.items, results.count}});
  return gradient;
}

static void improve(HyArena *arena, MlirOperation gradient) {
  hy_simplify(gradient);
  hy_orient_loops(arena, gradient);
  hy_propagate_zeros(arena, gradient, true);
  hy_separate_sums(arena, gradient);
  hy_gather_stencils(arena, gradient);
  hy_simplify(gradient);
  hy_propagate_zeros(arena, gradient, false);
  hy_reuse_outputs(arena, gradient);
}

MlirOperation hy_vjp(HyArena *arena, MlirOperation function, const HyVjpRequest *request) {
  mlirContextGetOrLoadDialect(mlirOperationGetContext(function), hy_ref("affine"));
  MlirOperation model = hy_declare_gradient(arena, function, request);
  HY_LIST(int) returned = {0};
  HY_EACH (seed, request->seeds)
    HY_PUSH(arena, &returned, seed->tensor);
  HY_EACH (saved, request->saved)
    HY_PUSH(arena, &returned, saved->tensor);
  HY_EACH (seed, request->seeds)
    if (seed->cut_to)
      HY_PUSH(arena, &returned, seed->cut_to);
  hy_prepare(arena, function, returned.items, returned.count);
  Job job = {arena, function, request, hy_track_winners(arena, function)};
  MlirOperation gradient = HY_NO_OP;
  for (int round = 1;; round++) {
    job.corners = read_corners(&job);
    HySweep sweep = {.arena = arena, .kernel = function, .winners = job.winners};
    gradient = sweep_kernel(&job, &sweep, model);
    if (!gradient.ptr ||
        !(hy_count_turns(&sweep, round == 1) ||
          (round < MOST_ROUNDS && hy_add_checkpoints(&sweep, hy_typical_argument_bytes(arena, gradient)))))
      break;
    hy_erase(gradient);
  }
  hy_erase(model);
  if (!gradient.ptr)
    return gradient;
  hy_erase(function);
  improve(arena, gradient);
  hy_raise_to_hybrid(arena, gradient);
  return gradient;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyOps functions = hy_statements(arena, hy_body(module));
  HY_EACH (function, functions) {
    if (!hy_is(*function, HY_FUNC_FUNC))
      continue;
    if (!hy_is_source_function(arena, *function))
      return false;
    HyVjpRequest request = hy_whole_request(arena, *function);
    if (!hy_vjp(arena, *function, &request).ptr)
      return false;
  }
  return true;
}

const HyPass hy_vjp_pass = {.name = "hybrid-vjp",
                            .summary = "Turn each kernel into its vector-Jacobian product",
                            .anchor = HY_BUILTIN_MODULE,
                            .run = run};
