// The assembly and the verifiers that TableGen cannot express.
#include "dialect/HybridOps.h"

#include "dialect/shim.h"

#include <llvm/ADT/StringExtras.h>
#include <mlir/CAPI/Registration.h>
#include <mlir/IR/Builders.h>
#include <mlir/IR/TypeUtilities.h>

using namespace mlir;
using namespace mlir::hybrid;

//===----------------------------------------------------------------------===//
// Loops and tasks
//===----------------------------------------------------------------------===//

static ParseResult parseIndex(OpAsmParser &parser, OperationState &state) {
  OpAsmParser::UnresolvedOperand operand;
  return failure(parser.parseOperand(operand) ||
                 parser.resolveOperand(operand, parser.getBuilder().getIndexType(), state.operands));
}

static ParseResult parseBody(OpAsmParser &parser, OperationState &state, OpAsmParser::Argument variable) {
  variable.type = parser.getBuilder().getIndexType();
  return failure(parser.parseRegion(*state.addRegion(), variable) || parser.parseOptionalAttrDict(state.attributes));
}

static void printVariable(OpAsmPrinter &printer, Operation *op) {
  printer << ' ';
  printer.printRegionArgument(op->getRegion(0).getArgument(0), {}, /*omitType=*/true);
}

static void printBody(OpAsmPrinter &printer, Operation *op, ArrayRef<StringRef> elided) {
  printer << ' ';
  printer.printRegion(op->getRegion(0), /*printEntryBlockArgs=*/false);
  printer.printOptionalAttrDict(op->getAttrs(), elided);
}

static LogicalResult verifyBody(Operation *op) {
  Block &body = op->getRegion(0).front();
  if (body.getNumArguments() != 1 || !body.getArgument(0).getType().isIndex())
    return op->emitOpError("needs a body with one 'index' argument");
  return success();
}

static ParseResult parseLoop(OpAsmParser &parser, OperationState &state) {
  OpAsmParser::Argument variable;
  int64_t step = 1;
  if (parser.parseArgument(variable) || parser.parseEqual() || parseIndex(parser, state) || parser.parseKeyword("to") ||
      parseIndex(parser, state) || (succeeded(parser.parseOptionalKeyword("step")) && parser.parseInteger(step)))
    return failure();
  state.addAttribute("step", parser.getBuilder().getI64IntegerAttr(step));
  return parseBody(parser, state, variable);
}

static void printLoop(OpAsmPrinter &printer, Operation *op, int64_t step) {
  printVariable(printer, op);
  printer << " = " << op->getOperand(0) << " to " << op->getOperand(1);
  if (step != 1)
    printer << " step " << step;
  printBody(printer, op, {"step"});
}

static LogicalResult verifyLoop(Operation *op, int64_t step) {
  return step == 0 ? op->emitOpError("needs a step other than 0") : verifyBody(op);
}

#define DEFINE_LOOP(Loop)                                                                                              \
  ParseResult Loop::parse(OpAsmParser &parser, OperationState &result) {                                               \
    return parseLoop(parser, result);                                                                                  \
  }                                                                                                                    \
  void Loop::print(OpAsmPrinter &p) {                                                                                  \
    printLoop(p, *this, getStepAttr().getInt());                                                                       \
  }                                                                                                                    \
  LogicalResult Loop::verify() {                                                                                       \
    return verifyLoop(*this, getStepAttr().getInt());                                                                  \
  }

DEFINE_LOOP(ForOp)
DEFINE_LOOP(SerialOp)
DEFINE_LOOP(ParallelOp)
DEFINE_LOOP(VectorizeOp)
DEFINE_LOOP(ReduceOp)

ParseResult TasksOp::parse(OpAsmParser &parser, OperationState &result) {
  OpAsmParser::Argument task;
  if (parser.parseArgument(task) || parser.parseLess() || parseIndex(parser, result))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("dynamic")))
    result.addAttribute("dynamic", parser.getBuilder().getUnitAttr());
  return parseBody(parser, result, task);
}

void TasksOp::print(OpAsmPrinter &p) {
  printVariable(p, *this);
  p << " < " << getCount() << (getDynamic() ? " dynamic" : "");
  printBody(p, *this, {"dynamic"});
}

LogicalResult TasksOp::verify() {
  if ((*this)->getParentOfType<TasksOp>())
    return emitOpError("cannot be inside another 'hybrid.tasks'");
  return verifyBody(*this);
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

static LogicalResult verifyDeclaration(Operation *op, MemRefType type) {
  if (!type.getLayout().isIdentity())
    return op->emitOpError("needs a contiguous type, with no layout");
  if (type.getNumDynamicDims() != op->getNumOperands())
    return op->emitOpError("needs one size for each '?' in its type: ")
           << type.getNumDynamicDims() << ", not " << op->getNumOperands();
  return success();
}

static bool isNamed(Operation *op, StringRef name) {
  return op && op->getName().getStringRef() == name;
}

LogicalResult OutputOp::verify() {
  if (!isNamed((*this)->getParentOp(), "func.func"))
    return emitOpError("must stand directly in a function");
  if (llvm::none_of(getTensor().getUsers(), [](Operation *user) { return isNamed(user, "func.return"); }))
    return emitOpError("must be returned");
  return verifyDeclaration(*this, getTensor().getType());
}

LogicalResult AllocateOp::verify() {
  return verifyDeclaration(*this, getTensor().getType());
}

static LogicalResult verifyPerAxis(Operation *op, MemRefType tensor, size_t count, StringRef what) {
  if (static_cast<int64_t>(count) != tensor.getRank())
    return op->emitOpError("needs one ") << what << " for each axis: " << tensor.getRank() << ", not " << count;
  return success();
}

LogicalResult LoadOp::verify() {
  return verifyPerAxis(*this, getTensor().getType(), getIndices().size(), "index");
}

LogicalResult StoreOp::verify() {
  return verifyPerAxis(*this, getTensor().getType(), getIndices().size(), "index");
}

static bool isScalarOrShapedLike(Type type, Type model) {
  auto vector = dyn_cast<VectorType>(type);
  auto lanes = dyn_cast<VectorType>(model);
  return !isa<ShapedType>(type) || (vector && lanes && vector.getShape() == lanes.getShape());
}

LogicalResult TableOp::verify() {
  Type index = getIndex().getType(), value = getValue().getType(), element = getElementTypeOrSelf(value);
  if (!getElementTypeOrSelf(index).isIndex() || !isScalarOrShapedLike(index, value) ||
      !isScalarOrShapedLike(value, index))
    return emitOpError("needs an 'index' for each lane of its result");
  unsigned bits = element.isSignlessInteger() ? element.getIntOrFloatBitWidth() : 0;
  if (bits < 8 || bits > 64 || !llvm::isPowerOf2_32(bits) || getBytes().empty() || getBytes().size() % (bits / 8))
    return emitOpError("needs the bytes of one or more integers of 8, 16, 32 or 64 bits");
  return success();
}

template <typename Access> static LogicalResult verifyVectorAccess(Access op) {
  MemRefType tensor = op.getTensor().getType();
  VectorType value = op.getValue().getType();
  if (value.getRank() != 1 || value.isScalable() || value.getElementType() != tensor.getElementType())
    return op.emitOpError("needs a one-dimensional vector of the tensor's elements");
  if (op.getMask() && !isScalarOrShapedLike(op.getMask().getType(), value))
    return op.emitOpError("needs a mask with as many lanes as the value");
  for (Type index : op.getIndices().getTypes())
    if (!getElementTypeOrSelf(index).isIndex() || !isScalarOrShapedLike(index, value))
      return op.emitOpError("needs each index to be an 'index', or a vector with one for each lane");
  return failure(failed(verifyPerAxis(op, tensor, op.getIndices().size(), "index")) ||
                 failed(verifyPerAxis(op, tensor, op.getSteps().size(), "step")));
}

LogicalResult VectorLoadOp::verify() {
  return verifyVectorAccess(*this);
}

LogicalResult VectorStoreOp::verify() {
  return verifyVectorAccess(*this);
}

LogicalResult AlignOp::verify() {
  MemRefType type = getAligned().getType();
  if (getAxis() >= static_cast<uint64_t>(type.getRank()) || !type.getElementType().isIntOrIndexOrFloat())
    return emitOpError("needs a tensor of numbers, and one of its axes");
  if (type.getStridesAndOffset().first[getAxis()] != 1)
    return emitOpError("needs a result with stride 1 along that axis");
  return success();
}

LogicalResult PtxOp::verify() {
  uint64_t tied = getTied();
  if (tied > getInputs().size() || tied > getOutputs().size() ||
      !llvm::equal(getInputs().take_front(tied).getTypes(), getOutputs().take_front(tied).getTypes()))
    return emitOpError("needs a result of the same type for each tied operand");
  return success();
}

LogicalResult AddressOp::verify() {
  return verifyPerAxis(*this, getTensor().getType(), getIndices().size(), "index");
}

LogicalResult TensorMapOp::verify() {
  MemRefType type = getTensor().getType();
  if (failed(verifyPerAxis(*this, type, getBox().size(), "size")) ||
      failed(verifyPerAxis(*this, type, getSteps().size(), "step")))
    return failure();
  auto align = getTensor().getDefiningOp<AlignOp>();
  if (!align || type.getRank() > 5 || align.getAxis() >= getBox().size())
    return emitOpError("needs the result of a 'hybrid.align' of rank 5 or less");
  for (auto [size, step] : llvm::zip(getBox(), getSteps()))
    if (size < 1 || size > 256 || step < 1 || step > 8)
      return emitOpError("needs sizes from 1 to 256, and steps from 1 to 8");
  Type element = type.getElementType();
  uint64_t row = getBox()[align.getAxis()] * (element.isIntOrFloat() ? (element.getIntOrFloatBitWidth() + 7) / 8 : 8);
  if (row % 16 != 0 || getSteps()[align.getAxis()] != 1)
    return emitOpError("needs a multiple of 16 bytes, with step 1, along the aligned axis");
  if (getSwizzle() != 0 && (!llvm::is_contained({32U, 64U, 128U}, getSwizzle()) || row > getSwizzle()))
    return emitOpError("needs a swizzle of 0, or of 32, 64 or 128 bytes that hold a row of the box");
  return success();
}

LogicalResult PrefetchOp::verify() {
  if (static_cast<int64_t>(getIndices().size()) != getTensor().getType().getRank())
    return emitOpError("needs an index for each axis");
  return success();
}

LogicalResult WordOp::verify() {
  int64_t count = static_cast<int64_t>(getParts().size());
  if (count != 2 && count != 4)
    return emitOpError("needs two or four parts");
  Type part = getElementTypeOrSelf(getParts()[0]);
  bool fits = part.isIndex() || (part.isSignlessInteger() && part.getIntOrFloatBitWidth() * count >= 32);
  if (!fits && (count != 2 || !(part.isBF16() || part.isF32())))
    return emitOpError("needs integers that fill the word, or two of 'bf16' or 'f32'");
  return success();
}

LogicalResult DotOp::verify() {
  if (!llvm::is_contained({"bf16", "s8s8", "u8u8", "u8s8", "s16"}, getKind()))
    return emitOpError("has an unknown kind");
  Type sum = getElementTypeOrSelf(getSum());
  if (getKind() == "bf16" ? !sum.isF32() : !sum.isSignlessInteger(32))
    return emitOpError("needs a sum of 'f32' for the kind 'bf16', and of 'i32' for any other");
  return success();
}

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

static ParseResult parseText(OpAsmParser &parser, OperationState &state, StringRef name) {
  std::string text;
  if (parser.parseComma() || parser.parseString(&text))
    return failure();
  state.addAttribute(name, parser.getBuilder().getStringAttr(text));
  return success();
}

ParseResult CheckOp::parse(OpAsmParser &parser, OperationState &result) {
  OpAsmParser::UnresolvedOperand condition;
  Type type = parser.getBuilder().getI1Type();
  if (parser.parseOperand(condition) || (succeeded(parser.parseOptionalColon()) && parser.parseType(type)) ||
      parser.resolveOperand(condition, type, result.operands) || parseText(parser, result, "error") ||
      parseText(parser, result, "message"))
    return failure();
  SMLoc valuesAt = parser.getCurrentLocation();
  SmallVector<OpAsmParser::UnresolvedOperand> values;
  SmallVector<Type> types;
  if (succeeded(parser.parseOptionalLParen()) &&
      (parser.parseOperandList(values) || parser.parseColonTypeList(types) || parser.parseRParen()))
    return failure();
  return failure(parser.resolveOperands(values, types, valuesAt, result.operands) ||
                 parser.parseOptionalArrowTypeList(result.types) || parser.parseOptionalAttrDict(result.attributes));
}

void CheckOp::print(OpAsmPrinter &p) {
  p << ' ' << getCondition();
  if (!getCondition().getType().isInteger(1))
    p << " : " << getCondition().getType();
  p << ", " << getErrorAttr() << ", " << getMessageAttr();
  if (!getValues().empty())
    p << " (" << getValues() << " : " << getValues().getTypes() << ')';
  p.printOptionalArrowTypeList(getResultTypes());
  p.printOptionalAttrDict((*this)->getAttrs(), {"error", "message"});
}

// Nothing, if a brace stands alone.
static std::optional<size_t> countPlaceholders(StringRef message) {
  size_t count = 0;
  while (!message.empty()) {
    if (message.consume_front("{}"))
      count++;
    else if (message.consume_front("{{") || message.consume_front("}}"))
      continue;
    else if (message.front() == '{' || message.front() == '}')
      return std::nullopt;
    else
      message = message.drop_front();
  }
  return count;
}

LogicalResult CheckOp::verify() {
  if (getError().empty() || !llvm::all_of(getError(), llvm::isAlnum))
    return emitOpError("needs the name of an exception class");
  std::optional<size_t> shown = countPlaceholders(getMessage());
  if (!shown)
    return emitOpError("has a lone brace in its message; write '{{' or '}}'");
  if (*shown > getValues().size())
    return emitOpError("needs a value for each '{}' in its message");
  for (Value value : getValues().take_front(*shown)) {
    if (!getElementTypeOrSelf(value).isIntOrIndex())
      return emitOpError("can show only integers in its message");
    if (!isScalarOrShapedLike(value.getType(), getCondition().getType()))
      return emitOpError("can show a vector only if it has as many lanes as the condition");
  }
  if (!llvm::equal(getValues().take_front(getNumResults()).getTypes(), getResultTypes()))
    return emitOpError("needs results with the types of its first values");
  return success();
}

//===----------------------------------------------------------------------===//
// The dialect
//===----------------------------------------------------------------------===//

#include "HybridDialect.cpp.inc"
#define GET_OP_CLASSES
#include "HybridOps.cpp.inc"

// From cmake/Attributes.cmake. It ends with a null pointer.
extern "C" const char *const hy_attribute_names[];

// A misspelt attribute would otherwise be ignored, and `hybrid.math = "exact"` bears on the answer.
static LogicalResult verifyName(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName(), nearest;
  for (const char *const *known = hy_attribute_names; *known; known++)
    if (name == *known)
      return success();
  for (const char *const *known = hy_attribute_names; *known; known++)
    if (name.edit_distance(*known) < (nearest.empty() ? 3 : name.edit_distance(nearest)))
      nearest = *known;
  InFlightDiagnostic error = emitError(op->getLoc()) << "unknown attribute '" << name << "'";
  if (!nearest.empty())
    error << "; did you mean '" << nearest << "'?";
  return error;
}

LogicalResult HybridDialect::verifyOperationAttribute(Operation *op, NamedAttribute attribute) {
  return verifyName(op, attribute);
}

LogicalResult HybridDialect::verifyRegionArgAttribute(Operation *op, unsigned, unsigned, NamedAttribute attribute) {
  return verifyName(op, attribute);
}

LogicalResult HybridDialect::verifyRegionResultAttribute(Operation *op, unsigned, unsigned, NamedAttribute attribute) {
  return verifyName(op, attribute);
}

void HybridDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "HybridOps.cpp.inc"
      >();
}

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Hybrid, hybrid, HybridDialect)
