//===- Op.cpp - Ops to and from their stored form -------------------------===//

#include "tune/Runtime/Op.h"

#include <algorithm>

namespace tune::rt {
namespace {

using Integers = std::vector<int64_t>;
using Floats = std::vector<float>;

constexpr std::string_view activationArgs = "activation_args";

size_t countArguments(ActivationKind kind) {
  return kind == ActivationKind::Clamp || kind == ActivationKind::HardSigmoid
             ? 2
             : kind == ActivationKind::LeakyRelu;
}

/// Calls `visit(field)` for each attribute of the struct T.
template <typename T, typename Visit>
void forEachField(const Visit &visit) {
  if constexpr (requires { T::fields; })
    std::apply([&](const auto &...field) { (visit(field), ...); }, T::fields);
}

struct AttributeWriter {
  void put(std::string_view name, Attribute value) {
    stored.emplace(name, std::move(value));
  }
  void write(std::string_view name, const Integers &value) { put(name, value); }
  void write(std::string_view name, const Sizes &value) {
    put(name, value.formulas.empty() ? Attribute(Integers(value)) : value);
  }
  void write(std::string_view name, const Floats &value) { put(name, value); }
  void write(std::string_view name, int64_t value) {
    put(name, Integers{value});
  }
  void write(std::string_view name, float value) { put(name, Floats{value}); }
  void write(std::string_view name, NamedEnum auto value) {
    put(name, std::string(toString(value)));
  }
  void write(std::string_view name, const Activation &value) {
    write(name, value.kind);
    if (size_t count = countArguments(value.kind))
      put(activationArgs,
          Floats(value.args.begin(), value.args.begin() + count));
  }

  Attributes stored;
};

/// Takes out what it reads, and keeps the first error.
struct AttributeReader {
  template <typename T>
  T take(std::string_view name, std::string_view expected,
         bool isSingle = false) {
    auto node = left.extract(std::string(name));
    T *value = node ? std::get_if<T>(&node.mapped()) : nullptr;
    if (value && (!isSingle || value->size() == 1))
      return std::move(*value);
    fail(makeError("'", name, "' must be ", expected));
    return T(1);
  }
  void fail(Error error) { status = status ? std::move(error) : status; }

  void read(std::string_view name, Integers &value) {
    value = take<Integers>(name, "a list of integers");
  }
  void read(std::string_view name, Sizes &value) {
    auto found = left.find(name);
    if (found != left.end() && std::holds_alternative<Sizes>(found->second))
      value = std::get<Sizes>(left.extract(found).mapped());
    else
      value = take<Integers>(name, "a list of integers");
  }
  void read(std::string_view name, Floats &value) {
    value = take<Floats>(name, "a list of floats");
  }
  void read(std::string_view name, int64_t &value) {
    value = take<Integers>(name, "one integer", true).front();
  }
  void read(std::string_view name, float &value) {
    value = take<Floats>(name, "one float", true).front();
  }
  size_t choose(std::string_view name,
                std::span<const std::string_view> names) {
    auto node = left.extract(std::string(name));
    const auto *text =
        node ? std::get_if<std::string>(&node.mapped()) : nullptr;
    std::string known;
    for (size_t i = 0; i < names.size(); ++i) {
      if (text && *text == names[i])
        return i;
      known += concat(i ? ", " : "", names[i]);
    }
    fail(makeError("'", name, "' is ", text ? "'" + *text + "'" : "missing",
                   ", expected one of ", known));
    return 0;
  }
  template <NamedEnum Enum>
  void read(std::string_view name, Enum &value) {
    value = static_cast<Enum>(choose(name, enumNames<Enum>));
  }
  void read(std::string_view name, Activation &value) {
    if (left.contains(name))
      read(name, value.kind);
    Floats args = left.contains(activationArgs)
                      ? take<Floats>(activationArgs, "a list of floats")
                      : Floats();
    if (size_t expected = countArguments(value.kind); args.size() != expected)
      return fail(makeError("'", activationArgs, "' has ", args.size(),
                            " values, expected ", expected));
    std::ranges::copy(args, value.args.begin());
  }

  Attributes left;
  Status status;
};

template <typename... Ops>
constexpr auto listOps(const std::variant<Ops...> *) {
  return std::array{std::pair(&Ops::info, +[] { return Op(Ops()); })...};
}
constexpr auto allOps = listOps(static_cast<op::Any *>(nullptr));

} // namespace

const OpInfo &infoOf(OpKind kind) {
  return *allOps[static_cast<size_t>(kind)].first;
}

Op::Op() = default;
Op::Op(const Op &) = default;
Op::Op(Op &&) noexcept = default;
Op &Op::operator=(const Op &) = default;
Op &Op::operator=(Op &&) noexcept = default;
Op::~Op() = default;

const OpInfo &Op::info() const { return infoOf(kind()); }

bool Op::hasKind(const std::type_info &type, int which) const {
  return visit([&](const auto &op) {
    if constexpr (requires { op.kind; })
      return static_cast<int>(op.kind) == which && typeid(op.kind) == type;
    return false;
  });
}

std::string_view Op::kindName() const {
  return visit([](const auto &op) -> std::string_view {
    if constexpr (requires { op.kind; })
      return toString(op.kind);
    return {};
  });
}

std::optional<int64_t> Op::axis() const {
  return visit([](const auto &op) -> std::optional<int64_t> {
    if constexpr (requires { op.axis; })
      return op.axis;
    return std::nullopt;
  });
}

Activation Op::activation() const {
  return visit([](const auto &op) -> Activation {
    if constexpr (requires { op.activation; })
      return op.activation;
    return {};
  });
}

bool Op::setActivation(const Activation &activation) {
  return visit([&](auto &op) {
    if constexpr (requires { op.activation; })
      op.activation = activation;
    return requires { op.activation; };
  });
}

InputTransform Op::inputTransform() const {
  return visit([](const auto &op) -> InputTransform {
    if constexpr (requires { op.rotation; })
      return {op.rotation, op.factors, op.offsets};
    return {};
  });
}

void Op::setInputTransform(const InputTransform &transform) {
  visit([&](auto &op) {
    if constexpr (requires { op.rotation; })
      std::tie(op.rotation, op.factors, op.offsets) =
          std::tuple(transform.rotation, transform.factors, transform.offsets);
  });
}

std::span<const float> Op::outputFactors() const {
  return visit([](const auto &op) -> std::span<const float> {
    if constexpr (requires { op.outputFactors; })
      return op.outputFactors;
    return {};
  });
}

void Op::setOutputFactors(std::vector<float> factors) {
  visit([&](auto &op) {
    if constexpr (requires { op.outputFactors; })
      op.outputFactors = std::move(factors);
  });
}

int64_t Op::weightBits() const {
  const auto *product = getIf<op::MatMul>();
  const auto *table = getIf<op::Gather>();
  return product ? product->weightBits : table ? table->weightBits : 0;
}

void Op::setWeightBits(int64_t bits) {
  if (auto *product = std::get_if<op::MatMul>(&value))
    product->weightBits = bits;
  if (auto *table = std::get_if<op::Gather>(&value))
    table->weightBits = bits;
}

void Op::forEachSizes(const std::function<void(Sizes &)> &visitor) {
  visit([&]<typename T>(T &own) {
    forEachField<T>([&](const auto &field) {
      if constexpr (std::is_same_v<decltype(own.*field.member), Sizes &>)
        visitor(own.*field.member);
    });
  });
}

Attributes storeAttributes(const Op &op) {
  AttributeWriter writer;
  op.visit([&]<typename T>(const T &own) {
    forEachField<T>([&, initial = T()](const auto &field) {
      if (!field.optional || own.*field.member != initial.*field.member)
        writer.write(field.name, own.*field.member);
    });
  });
  return std::move(writer.stored);
}

Result<Op> readOp(std::string_view name, const Attributes &attributes) {
  std::optional<OpKind> kind = parseEnum<OpKind>(name);
  if (!kind)
    return makeError("unknown op '", name, "'");
  Op op = allOps[static_cast<size_t>(*kind)].second();
  AttributeReader reader{attributes};
  op.visit([&]<typename T>(T &own) {
    forEachField<T>([&](const auto &field) {
      auto &value = own.*field.member;
      if (!field.optional || attributes.contains(field.name) ||
          std::is_same_v<decltype(value), Activation &>)
        reader.read(field.name, value);
    });
  });
  TUNE_TRY(reader.status);
  if (!reader.left.empty())
    return makeError("unknown attribute '", reader.left.begin()->first, "'");
  return op;
}

} // namespace tune::rt
