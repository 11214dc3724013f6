// Carries PointerLikeType and MappableType calls to Rust and from it.
#include "context.h"
#include "interfaces.h"
#include "internals.h"

using namespace mlir;
using acc::MappableType;
using acc::PointerLikeType;
using macc::modelOf;
using Category = acc::VariableTypeCategory;
using Pointer = TypedValue<PointerLikeType>;

struct MaccReplacedModel {
  PointerLikeType::Concept pointerLike;
  MappableType::Concept mappable;
};

namespace {

// One call from C++ into the Rust model of a type.
class RustCall {
public:
  RustCall(MaccTypeMethod method, Type self, Value variable = {},
           Value other = {}, Type pointee = {}) {
    call.method = method;
    call.self = wrap(self);
    call.variable = wrap(variable);
    call.other = wrap(other);
    call.pointee = wrap(pointee);
  }

  RustCall &named(StringRef name) {
    call.name = wrap(name);
    return *this;
  }

  RustCall &with(ValueRange values, const DataLayout *layout = nullptr) {
    for (Value value : values)
      wrappedValues.push_back(wrap(value));
    call.values = wrappedValues.data();
    call.valueCount = wrappedValues.size();
    call.layout = reinterpret_cast<const MaccDataLayout *>(layout);
    return *this;
  }

  MaccTypeReply ask() {
    const macc::Rust &rust = macc::rustOf(unwrap(call.self).getContext());
    return rust.callbacks.callType(rust.state, &call, macc::sinkInto(results));
  }

  MaccTypeReply build(OpBuilder &builder, Location location) {
    Block *block = builder.getInsertionBlock();
    if (!block)
      return {};
    Block::iterator end = builder.getInsertionPoint();
    Operation *previous = end == block->begin() ? nullptr : &*std::prev(end);
    call.position = {wrap(block), wrap(end == block->end() ? nullptr : &*end),
                     wrap(location)};
    MaccTypeReply reply = ask();
    // Rust inserts directly, behind the back of a rewriter's listener.
    if (OpBuilder::Listener *listener = builder.getListener())
      for (Operation &created : llvm::make_range(
               previous ? std::next(previous->getIterator()) : block->begin(),
               end))
        created.walk(
            [&](Operation *op) { listener->notifyOperationInserted(op, {}); });
    return reply;
  }

  SmallVector<Value> results;

private:
  MaccTypeCall call = {};
  SmallVector<MlirValue> wrappedValues;
};

struct RustPointerLike : PointerLikeType::FallbackModel<RustPointerLike> {
  Type getElementType(Type self) const {
    return unwrap(RustCall(MaccElementType, self).ask().type);
  }
  Category getPointeeTypeCategory(Type self, Pointer pointer,
                                  Type pointee) const {
    return Category(
        RustCall(MaccPointeeCategory, self, pointer, {}, pointee).ask().number);
  }
  Value genAllocate(Type self, OpBuilder &builder, Location location,
                    StringRef name, Type pointee, Value original,
                    bool &needsFree) const {
    MaccTypeReply reply = RustCall(MaccAllocate, self, original, {}, pointee)
                              .named(name)
                              .build(builder, location);
    needsFree = reply.flag;
    return unwrap(reply.value);
  }
  bool genFree(Type self, OpBuilder &builder, Location location,
               Pointer pointer, Value allocation, Type pointee) const {
    return RustCall(MaccFree, self, pointer, allocation, pointee)
        .build(builder, location)
        .succeeded;
  }
  bool genCopy(Type self, OpBuilder &builder, Location location,
               Pointer destination, Pointer source, Type pointee) const {
    return RustCall(MaccCopy, self, destination, source, pointee)
        .build(builder, location)
        .succeeded;
  }
  Value genLoad(Type self, OpBuilder &builder, Location location,
                Pointer pointer, Type pointee) const {
    return unwrap(RustCall(MaccLoad, self, pointer, {}, pointee)
                      .build(builder, location)
                      .value);
  }
  bool genStore(Type self, OpBuilder &builder, Location location, Value value,
                Pointer pointer) const {
    return RustCall(MaccStore, self, pointer, value)
        .build(builder, location)
        .succeeded;
  }
};

struct RustMappable : MappableType::FallbackModel<RustMappable> {
  Pointer getVarPtr(Type self, Value variable) const {
    return dyn_cast_if_present<Pointer>(
        unwrap(RustCall(MaccVariablePointer, self, variable).ask().value));
  }
  std::optional<llvm::TypeSize> getSizeInBytes(Type self, Value variable,
                                               ValueRange bounds,
                                               const DataLayout &layout) const {
    MaccTypeReply reply =
        RustCall(MaccSizeInBytes, self, variable).with(bounds, &layout).ask();
    if (!reply.succeeded)
      return std::nullopt;
    return llvm::TypeSize::getFixed(reply.number);
  }
  std::optional<int64_t> getOffsetInBytes(Type self, Value variable,
                                          ValueRange bounds,
                                          const DataLayout &layout) const {
    MaccTypeReply reply =
        RustCall(MaccOffsetInBytes, self, variable).with(bounds, &layout).ask();
    if (!reply.succeeded)
      return std::nullopt;
    return reply.number;
  }
  bool hasUnknownDimensions(Type self) const {
    return RustCall(MaccHasUnknownDimensions, self).ask().flag;
  }
  SmallVector<Value> generateAccBounds(Type self, Value variable,
                                       OpBuilder &builder) const {
    RustCall call(MaccBounds, self, variable);
    call.build(builder, variable.getLoc());
    return call.results;
  }
  Category getTypeCategory(Type self, Value variable) const {
    return Category(RustCall(MaccCategory, self, variable).ask().number);
  }
  Value generatePrivateInit(Type self, OpBuilder &builder, Location location,
                            TypedValue<MappableType> variable, StringRef name,
                            ValueRange extents, Value initial,
                            bool &needsDestroy) const {
    MaccTypeReply reply = RustCall(MaccPrivateInit, self, variable, initial)
                              .named(name)
                              .with(extents)
                              .build(builder, location);
    needsDestroy = reply.flag;
    return unwrap(reply.value);
  }
  bool generatePrivateDestroy(Type self, OpBuilder &builder, Location location,
                              Value copy) const {
    return RustCall(MaccPrivateDestroy, self, copy)
        .build(builder, location)
        .succeeded;
  }
};

template <typename Model, typename Concept>
MaccReplacedModel *forward(Type type, Concept MaccReplacedModel::*saved) {
  if (!modelOf<typename Model::Interface>(type)) {
    macc::StandInType::attach<Model>(type);
    return nullptr;
  }
  auto *replaced = new MaccReplacedModel();
  replaced->*saved = macc::overwriteModel<Model>(type);
  return replaced;
}

} // namespace

bool maccTypeHasInterface(MlirType type, MaccTypeInterface interface) {
  return interface == MaccPointerLike ? isa<PointerLikeType>(unwrap(type))
                                      : isa<MappableType>(unwrap(type));
}

MaccReplacedModel *maccTypeForwardInterface(MlirType type,
                                            MaccTypeInterface interface) {
  if (interface == MaccPointerLike)
    return forward<RustPointerLike>(unwrap(type),
                                    &MaccReplacedModel::pointerLike);
  return forward<RustMappable>(unwrap(type), &MaccReplacedModel::mappable);
}

void maccReplacedModelDestroy(MaccReplacedModel *model) { delete model; }

MaccTypeReply maccTypeCall(const MaccReplacedModel *replaced,
                           const MaccTypeCall *call, MaccValueSink sink) {
  Type self = unwrap(call->self), pointee = unwrap(call->pointee);
  Value variable = unwrap(call->variable), other = unwrap(call->other);
  Pointer pointer = dyn_cast_if_present<Pointer>(variable);
  StringRef name = unwrap(call->name);
  SmallVector<Value> values;
  (void)unwrapList(call->valueCount, call->values, values);
  auto *layout = reinterpret_cast<const DataLayout *>(call->layout);
  Location location = unwrap(call->position.location);
  OpBuilder builder(self.getContext());
  if (Block *block = unwrap(call->position.block))
    builder.setInsertionPoint(block, macc::iteratorOf(call->position));

  const auto *pointerModel = modelOf<PointerLikeType>(self);
  const auto *mappableModel = modelOf<MappableType>(self);
  const auto *pointerLike = replaced ? &replaced->pointerLike : pointerModel;
  const auto *mappable = replaced ? &replaced->mappable : mappableModel;

  MaccTypeReply reply = {};
  reply.succeeded = true;
  auto replyWith = [&](Value value) {
    reply.value = wrap(value);
    reply.succeeded = bool(value);
  };
  switch (call->method) {
  case MaccElementType:
    reply.type = wrap(pointerLike->getElementType(pointerModel, self));
    break;
  case MaccPointeeCategory:
    reply.number = int64_t(pointerLike->getPointeeTypeCategory(
        pointerModel, self, pointer, pointee));
    break;
  case MaccAllocate:
    replyWith(pointerLike->genAllocate(pointerModel, self, builder, location,
                                       name, pointee, variable, reply.flag));
    break;
  case MaccFree:
    reply.succeeded = pointerLike->genFree(pointerModel, self, builder,
                                           location, pointer, other, pointee);
    break;
  case MaccCopy:
    reply.succeeded =
        pointerLike->genCopy(pointerModel, self, builder, location, pointer,
                             cast<Pointer>(other), pointee);
    break;
  case MaccLoad:
    replyWith(pointerLike->genLoad(pointerModel, self, builder, location,
                                   pointer, pointee));
    break;
  case MaccStore:
    reply.succeeded = pointerLike->genStore(pointerModel, self, builder,
                                            location, other, pointer);
    break;
  case MaccVariablePointer:
    replyWith(mappable->getVarPtr(mappableModel, self, variable));
    break;
  case MaccSizeInBytes: {
    auto size = mappable->getSizeInBytes(mappableModel, self, variable, values,
                                         *layout);
    reply.succeeded = size && size->isFixed();
    reply.number = size ? size->getKnownMinValue() : 0;
    break;
  }
  case MaccOffsetInBytes: {
    auto offset = mappable->getOffsetInBytes(mappableModel, self, variable,
                                             values, *layout);
    reply.succeeded = offset.has_value();
    reply.number = offset.value_or(0);
    break;
  }
  case MaccHasUnknownDimensions:
    reply.flag = mappable->hasUnknownDimensions(mappableModel, self);
    break;
  case MaccBounds:
    for (Value bound :
         mappable->generateAccBounds(mappableModel, self, variable, builder))
      sink.push(wrap(bound), sink.userData);
    break;
  case MaccCategory:
    reply.number =
        int64_t(mappable->getTypeCategory(mappableModel, self, variable));
    break;
  case MaccPrivateInit:
    replyWith(
        mappable->generatePrivateInit(mappableModel, self, builder, location,
                                      cast<TypedValue<MappableType>>(variable),
                                      name, values, other, reply.flag));
    break;
  case MaccPrivateDestroy:
    reply.succeeded = mappable->generatePrivateDestroy(
        mappableModel, self, builder, location, variable);
    break;
  }
  return reply;
}
