/* Needs: every tensor a view (view.h). Leaves: no memref; loads, stores and shuffles on bare pointers.
 *
 *   %v = memref.load %x[%i, %j]    =>    %p = llvm.getelementptr %x[%i * stride + %j]
 *                                        %v = llvm.load %p
 */
#include "ir/diagnostics.h"
#include "lower/common/passes.h"
#include "lower/common/view.h"

#include <stdlib.h>

/* Beyond this stride, whole vectors and shuffles cost more than single elements. */
enum { WIDEST_SHUFFLED_STRIDE = 4 };

typedef struct Access {
  HyBuilder b;
  const HyCpu *cpu;
  MlirType element, type; /* Of the tensor's elements and of the whole value, as memory holds them. */
  int lanes;
  MlirValue mask;
  /* Lane l is at `pointer`, plus l * (stride + open_stride) + offsets[l] elements. The last two may be null. */
  MlirValue pointer;
  int64_t stride;
  MlirValue open_stride, offsets;
} Access;

static MlirValue add_term(HyBuilder *b, MlirValue sum, MlirValue term) {
  return sum.ptr ? hy_binary(b, HY_ARITH_ADDI, sum, term) : term;
}

static MlirValue times(HyBuilder *b, MlirValue x, MlirValue stride) {
  int64_t constant = 0;
  if (hy_constant_int(stride, &constant) && constant == 1)
    return x;
  return hy_binary(b, HY_ARITH_MULI, x, hy_is_vector(x) ? hy_broadcast(b, stride, hy_lane_count(x)) : stride);
}

static int64_t multiply_add(int64_t x, int64_t y, int64_t z) {
  return (int64_t)((uint64_t)x * (uint64_t)y + (uint64_t)z);
}

/* Gives the rest of the index, which is null for a constant. */
static MlirValue split_off_constant(MlirValue index, int64_t *constant) {
  int64_t term = 0;
  *constant = 0;
  for (MlirOperation sum = hy_definer(index); hy_is(sum, HY_ARITH_ADDI) && hy_constant_int(hy_operand(sum, 1), &term);
       sum = hy_definer(index)) {
    *constant = multiply_add(term, 1, *constant);
    index = hy_operand(sum, 0);
  }
  if (!hy_constant_int(index, &term))
    return index;
  *constant = multiply_add(term, 1, *constant);
  return HY_NO_VALUE;
}

static MlirValue address(Access *access, int64_t elements) {
  HyBuilder *b = &access->b;
  return elements ? hy_advance(b, access->pointer, access->element, hy_i64(b, elements)) : access->pointer;
}

/* The constant parts of the indices are added last, so that the copies in an unrolled body share one base address. */
static void locate(Access *access, const HyView *view, const MlirValue *indices, int rank, MlirAttribute steps) {
  HyBuilder *b = &access->b;
  MlirValue base = HY_NO_VALUE, open_shift = HY_NO_VALUE;
  int64_t shift = 0;
  for (int axis = 0; axis < rank; axis++) {
    MlirValue stride = view->strides[axis];
    int64_t constant = 0, known_stride = 0;
    int64_t step = steps.ptr ? mlirDenseI64ArrayGetElement(steps, axis) : 0;
    MlirValue rest = split_off_constant(indices[axis], &constant);
    if (rest.ptr) {
      MlirValue *sum = hy_is_vector(rest) ? &access->offsets : &base;
      *sum = add_term(b, *sum, times(b, hy_resize_integer(b, rest, 64), stride));
    }
    if (hy_constant_int(stride, &known_stride)) {
      shift = multiply_add(constant, known_stride, shift);
      access->stride = multiply_add(step, known_stride, access->stride);
      continue;
    }
    if (constant)
      open_shift = add_term(b, open_shift, times(b, hy_i64(b, constant), stride));
    if (step)
      access->open_stride = add_term(b, access->open_stride, times(b, hy_i64(b, step), stride));
  }
  access->pointer = view->pointer;
  if (base.ptr)
    access->pointer = hy_advance(b, access->pointer, access->element, base);
  if (open_shift.ptr)
    access->pointer = hy_advance(b, access->pointer, access->element, open_shift);
  access->pointer = address(access, shift);
}

MlirValue hy_element_address(HyBuilder *b, MlirValue tensor, const MlirValue *indices) {
  HyView view;
  if (!hy_view_of(b->arena, tensor, &view))
    return HY_NO_VALUE;
  Access access = {.b = *b, .element = hy_storage_type(b, mlirShapedTypeGetElementType(hy_type(tensor)))};
  locate(&access, &view, indices, hy_rank(tensor), (MlirAttribute){NULL});
  return access.pointer;
}

static bool has_known_stride(const Access *access) {
  return !access->open_stride.ptr && !access->offsets.ptr;
}

static MlirValue lane_address(Access *access, int lane) {
  HyBuilder *b = &access->b;
  MlirValue pointer = address(access, multiply_add(lane, access->stride, 0));
  if (access->open_stride.ptr && lane > 0)
    pointer = hy_advance(b, pointer, access->element, times(b, hy_i64(b, lane), access->open_stride));
  return pointer;
}

static MlirValue lane_addresses(Access *access) {
  HyBuilder *b = &access->b;
  MlirType type = hy_vector_type(hy_int_type(b, 64), access->lanes);
  MlirValue offsets = access->offsets;
  if (access->open_stride.ptr)
    offsets = add_term(b, offsets, times(b, hy_lane_numbers(b, type, 1), access->open_stride));
  if (access->stride || !offsets.ptr)
    offsets = add_term(b, offsets, hy_lane_numbers(b, type, access->stride));
  return hy_advance(b, access->pointer, access->element, offsets);
}

static MlirValue in_memory_order(Access *access, MlirValue vector) {
  if (access->stride > 0)
    return vector;
  int64_t *picks = HY_NEW(access->b.arena, int64_t, access->lanes);
  for (int lane = 0; lane < access->lanes; lane++)
    picks[lane] = access->lanes - 1 - lane;
  return hy_shuffle_lanes(&access->b, vector, vector, picks, access->lanes);
}

static int64_t lowest_offset(const Access *access) {
  return access->stride < 0 ? access->stride * (access->lanes - 1) : 0;
}

static MlirValue read_masked(HyBuilder *b, const char *name, MlirValue from, MlirValue mask, MlirType type) {
  HyOpParts parts = {.operands = HY_VALUES(from, mask, hy_zero(b, type)),
                     .results = HY_TYPES(type),
                     .attributes = HY_ATTRS({HY_ATTR_ALIGNMENT, hy_i32_attr(b, 1)})};
  return hy_build_value(b, name, parts);
}

static void write_masked(HyBuilder *b, const char *name, MlirValue value, MlirValue to, MlirValue mask) {
  HyOpParts parts = {.operands = HY_VALUES(value, to, mask),
                     .attributes = HY_ATTRS({HY_ATTR_ALIGNMENT, hy_i32_attr(b, 1)})};
  hy_build(b, name, parts);
}

/* Whole vectors that tile the span from the lowest lane to the highest. The last one overlaps, so none leaves it. */
static MlirValue read_span(Access *access) {
  HyBuilder *b = &access->b;
  int lanes = access->lanes;
  int64_t gap = access->stride < 0 ? -access->stride : access->stride;
  int64_t last_start = gap * (lanes - 1) + 1 - lanes;
  MlirValue vectors[WIDEST_SHUFFLED_STRIDE];
  for (int64_t i = 0; i < gap; i++) {
    int64_t start = i == gap - 1 ? last_start : i * lanes;
    vectors[i] = hy_read(b, address(access, lowest_offset(access) + start), access->type);
  }
  int64_t *picks = HY_NEW(b->arena, int64_t, lanes);
  for (int lane = 0; lane < lanes; lane++) {
    int64_t offset = lane * access->stride - lowest_offset(access);
    picks[lane] = offset < (gap - 1) * lanes ? offset : (gap - 1) * lanes + offset - last_start;
  }
  return hy_pick_lanes(b, vectors, picks, lanes);
}

static bool is_contiguous(const Access *access) {
  return has_known_stride(access) && (access->stride == 1 || access->stride == -1);
}

static bool has_mask_registers(const Access *access) {
  return access->cpu->vector_bits >= 512;
}

static bool can_mask_whole_vectors(const Access *access) {
  return has_mask_registers(access) || (access->cpu->masked_memory && hy_bits(access->element) >= 32);
}

static bool has_masked_instruction(const Access *access) {
  if (!is_contiguous(access))
    return has_mask_registers(access) && hy_bits(access->element) >= 32;
  return can_mask_whole_vectors(access);
}

/* True if a few whole vectors cover the lanes. */
static bool has_short_span(const Access *access) {
  return has_known_stride(access) && access->stride && access->stride >= -WIDEST_SHUFFLED_STRIDE &&
         access->stride <= WIDEST_SHUFFLED_STRIDE && access->lanes >= 4;
}

static bool fills_registers(const Access *access) {
  return access->lanes == hy_round_up_to_power_of_two(access->lanes);
}

/* Lays lanes out as whole vector `part` of the span holds them, with those of `gaps` between. */
static MlirValue spread(Access *access, MlirValue lanes, MlirValue gaps, int64_t part) {
  int64_t *picks = HY_NEW(access->b.arena, int64_t, access->lanes);
  for (int place = 0; place < access->lanes; place++) {
    int64_t offset = lowest_offset(access) + part * access->lanes + place, lane = offset / access->stride;
    picks[place] = offset % access->stride == 0 && lane >= 0 && lane < access->lanes ? lane : access->lanes + place;
  }
  return hy_shuffle_lanes(&access->b, lanes, gaps, picks, access->lanes);
}

static MlirValue spread_mask(Access *access, int64_t part) {
  HyBuilder *b = &access->b;
  MlirValue mask = access->mask.ptr ? access->mask : hy_broadcast(b, hy_bool(b, true), access->lanes);
  return spread(access, mask, hy_zero(b, hy_type(mask)), part);
}

static MlirValue read_masked_span(Access *access) {
  HyBuilder *b = &access->b;
  MlirValue vectors[WIDEST_SHUFFLED_STRIDE];
  for (int64_t part = 0; part < llabs(access->stride); part++)
    vectors[part] =
        read_masked(b, HY_LLVM_INTR_MASKED_LOAD, address(access, lowest_offset(access) + part * access->lanes),
                    spread_mask(access, part), access->type);
  int64_t *picks = HY_NEW(b->arena, int64_t, access->lanes);
  for (int lane = 0; lane < access->lanes; lane++)
    picks[lane] = lane * access->stride - lowest_offset(access);
  return hy_pick_lanes(b, vectors, picks, access->lanes);
}

static void write_masked_span(Access *access, MlirValue value) {
  for (int64_t part = 0; part < llabs(access->stride); part++)
    write_masked(&access->b, HY_LLVM_INTR_MASKED_STORE, spread(access, value, value, part),
                 address(access, lowest_offset(access) + part * access->lanes), spread_mask(access, part));
}

static bool uses_masked_span(const Access *access, bool is_store) {
  if (is_contiguous(access) || !has_short_span(access))
    return false;
  return is_store ? has_mask_registers(access)
                  : (access->mask.ptr || !fills_registers(access)) && can_mask_whole_vectors(access);
}

/* Without an instruction for it, LLVM would branch on each lane of the mask, and data mispredicts those branches.
 * Instead the lanes that are off use a zeroed cell on the stack. Gives the addresses, and leaves the mask to use. */
static MlirValue scattered_addresses(Access *access, MlirValue *mask) {
  HyBuilder *b = &access->b;
  MlirValue addresses = lane_addresses(access);
  bool keeps_mask = access->mask.ptr && has_masked_instruction(access);
  *mask = keeps_mask ? access->mask : hy_broadcast(b, hy_bool(b, true), access->lanes);
  if (!access->mask.ptr || keeps_mask)
    return addresses;
  MlirValue cell = hy_stack_space(b, hy_bytes(access->element), 1);
  hy_write(b, hy_zero(b, access->element), cell);
  MlirValue cells = hy_advance(b, cell, access->element, hy_zero(b, hy_vector_type(hy_int_type(b, 64), access->lanes)));
  HyOpParts parts = {.operands = HY_VALUES(access->mask, addresses, cells), .results = HY_TYPES(hy_type(addresses))};
  return hy_build_value(b, HY_LLVM_SELECT, parts);
}

static bool is_one_instruction(const Access *access) {
  return is_contiguous(access) && (!access->mask.ptr || has_masked_instruction(access));
}

static MlirValue read_vector(Access *access) {
  HyBuilder *b = &access->b;
  if (is_one_instruction(access)) {
    MlirValue from = address(access, lowest_offset(access));
    if (!access->mask.ptr)
      return in_memory_order(access, hy_read(b, from, access->type));
    MlirValue mask = in_memory_order(access, access->mask);
    return in_memory_order(access, read_masked(b, HY_LLVM_INTR_MASKED_LOAD, from, mask, access->type));
  }
  if (uses_masked_span(access, false))
    return read_masked_span(access);
  /* LLVM knows whether this CPU's gather beats single loads. */
  if (access->mask.ptr || access->offsets.ptr) {
    MlirValue mask, from = scattered_addresses(access, &mask);
    return read_masked(b, HY_LLVM_INTR_MASKED_GATHER, from, mask, access->type);
  }
  if (has_known_stride(access) && access->stride == 0)
    return hy_broadcast(b, hy_read(b, access->pointer, access->element), access->lanes);
  if (has_short_span(access) && fills_registers(access))
    return read_span(access);
  MlirValue *elements = HY_NEW(b->arena, MlirValue, access->lanes);
  for (int lane = 0; lane < access->lanes; lane++)
    elements[lane] = hy_read(b, lane_address(access, lane), access->element);
  return hy_from_lanes(b, elements, access->lanes);
}

static void write_vector(Access *access, MlirValue value) {
  HyBuilder *b = &access->b;
  if (is_one_instruction(access)) {
    MlirValue to = address(access, lowest_offset(access));
    value = in_memory_order(access, value);
    if (access->mask.ptr)
      write_masked(b, HY_LLVM_INTR_MASKED_STORE, value, to, in_memory_order(access, access->mask));
    else
      hy_write(b, value, to);
  } else if (uses_masked_span(access, true)) {
    write_masked_span(access, value);
  } else if (access->mask.ptr || access->offsets.ptr) {
    MlirValue mask, to = scattered_addresses(access, &mask);
    write_masked(b, HY_LLVM_INTR_MASKED_SCATTER, value, to, mask);
  } else {
    for (int lane = 0; lane < access->lanes; lane++)
      hy_write(b, hy_get_lane(b, value, lane), lane_address(access, lane));
  }
}

/* Then a full mask takes the plain path. AVX2's masked stores are slow on AMD's CPUs. */
static bool mask_is_slow(const Access *access, bool is_store) {
  if (!access->mask.ptr || access->offsets.ptr || uses_masked_span(access, is_store))
    return false;
  return !has_masked_instruction(access) || (is_store && access->cpu->vector_bits < 512);
}

/* `value` is null for a load. */
static MlirValue access_vector(Access *access, MlirValue value) {
  bool is_store = value.ptr != NULL;
  if (!mask_is_slow(access, is_store)) {
    if (!is_store)
      return read_vector(access);
    write_vector(access, value);
    return HY_NO_VALUE;
  }
  HyTypeSpan results = {&access->type, is_store ? 0 : 1};
  MlirOperation branch = hy_if(&access->b, hy_all_lanes(&access->b, access->mask), results, true);
  for (int region = 0; region < 2; region++) {
    Access arm = *access;
    arm.b = hy_at_end(access->b.arena, hy_block(branch, region));
    arm.mask = region == 0 ? HY_NO_VALUE : access->mask;
    if (is_store)
      write_vector(&arm, value);
    else
      hy_yield(&arm.b, HY_VALUES(read_vector(&arm)));
  }
  return is_store ? HY_NO_VALUE : hy_result(branch);
}

static bool lower_access(HyArena *arena, const HyCpu *cpu, MlirOperation op, bool is_store) {
  HyValues operands = hy_operand_list(arena, op);
  MlirValue tensor = operands.items[is_store];
  HyView view;
  if (!hy_view_of(arena, tensor, &view))
    return false;
  MlirType type = hy_type(is_store ? operands.items[0] : hy_result(op));
  int first_index = is_store ? 2 : 1, rank = hy_rank(tensor);
  Access access = {.b = hy_before(arena, op), .cpu = cpu, .lanes = hy_lanes(type)};
  HyBuilder *b = &access.b;
  access.element = hy_storage_type(b, mlirShapedTypeGetElementType(hy_type(tensor)));
  access.type = hy_storage_type(b, type);
  access.mask = operands.count > first_index + rank ? operands.items[first_index + rank] : HY_NO_VALUE;
  MlirAttribute steps = hy_attr(op, HY_ATTR_STEPS);
  locate(&access, &view, operands.items + first_index, rank, steps);
  if (!is_store) {
    MlirValue stored = steps.ptr ? access_vector(&access, HY_NO_VALUE) : hy_read(b, access.pointer, access.type);
    hy_replace(op, hy_from_storage(b, stored, type));
    return true;
  }
  MlirValue stored = hy_to_storage(b, operands.items[0]);
  if (steps.ptr)
    access_vector(&access, stored);
  else
    hy_write(b, stored, access.pointer);
  hy_erase(op);
  return true;
}

static bool lower_size(HyArena *arena, MlirOperation op) {
  HyView view;
  int64_t axis = 0;
  if (!hy_view_of(arena, hy_operand(op, 0), &view))
    return false;
  if (!hy_constant_int(hy_operand(op, 1), &axis) || axis < 0 || axis >= hy_rank(hy_operand(op, 0))) {
    hy_error(mlirOperationGetLocation(op), "the axis must be a constant below the tensor's rank");
    return false;
  }
  HyBuilder b = hy_before(arena, op);
  hy_replace(op, hy_convert(&b, HY_ARITH_INDEX_CAST, view.sizes[axis], hy_index_type(&b)));
  return true;
}

static bool lower_prefetch(HyArena *arena, MlirOperation op) {
  enum { FOR_READING = 0, INTO_THE_SECOND_CACHE = 2, AS_DATA = 1 };
  HyBuilder b = hy_before(arena, op);
  MlirValue address = hy_element_address(&b, hy_operand(op, 0), hy_operand_list(arena, op).items + 1);
  if (!address.ptr)
    return false;
  MlirType i32 = hy_int_type(&b, 32);
  hy_call_intrinsic(&b, "llvm.prefetch",
                    HY_VALUES(address, hy_int(&b, i32, FOR_READING), hy_int(&b, i32, INTO_THE_SECOND_CACHE),
                              hy_int(&b, i32, AS_DATA)),
                    (MlirType){NULL});
  hy_erase(op);
  return true;
}

static bool run(HyArena *arena, MlirOperation module) {
  HyCpu cpu;
  if (!hy_cpu_of(module, &cpu))
    return false;
  HyOps ops = hy_collect(arena, module, NULL);
  HY_EACH (op, ops) {
    bool is_store = hy_is(*op, HY_MEMREF_STORE) || hy_is(*op, HY_HYBRID_VECTOR_STORE);
    if (is_store || hy_is(*op, HY_MEMREF_LOAD) || hy_is(*op, HY_HYBRID_VECTOR_LOAD)) {
      if (!lower_access(arena, &cpu, *op, is_store))
        return false;
    } else if (hy_is(*op, HY_MEMREF_DIM) || hy_is(*op, HY_HYBRID_PREFETCH)) {
      if (!(hy_is(*op, HY_MEMREF_DIM) ? lower_size : lower_prefetch)(arena, *op))
        return false;
    }
  }
  hy_erase_unused(arena, module);
  return true;
}

const HyPass hy_lower_accesses = {.name = "hybrid-lower-accesses",
                                  .summary = "Turn scalar and vector accesses into LLVM's, on bare pointers",
                                  .anchor = HY_BUILTIN_MODULE,
                                  .run = run};
