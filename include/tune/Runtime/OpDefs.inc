// Written by scripts/write_references.py from TuneOps.td. Op.h includes it.

#ifdef TUNE_OP_ENUMS

enum class OpKind : uint8_t { Attention, BatchMatMul, Begin, Binary, CachedAttention, Carry, Cast,
    Compare, Concat, Conv, CumSum, Dequantize, End, Gather, GatherElements, Interpolate, Math,
    MatMul, Merge, Nms, NonZero, Norm, Pad, Pool, Quantize, Random, ReadSize, Recurrent, Reduce,
    Requantize, Reshape, Scatter, Select, Slice, Softmax, TopK, Transpose, Unary };
template <> inline constexpr auto enumNames<OpKind> = makeNames("attention", "batch_matmul",
    "begin", "binary", "cached_attention", "carry", "cast", "compare", "concat", "conv", "cumsum",
    "dequantize", "end", "gather", "gather_elements", "interpolate", "math", "matmul", "merge",
    "nms", "nonzero", "norm", "pad", "pool", "quantize", "random", "read_size", "recurrent",
    "reduce", "requantize", "reshape", "scatter", "select", "slice", "softmax", "top_k",
    "transpose", "unary");

enum class ActivationKind : uint8_t { None, Clamp, HardSwish, HardSigmoid, LeakyRelu, Sigmoid, Tanh,
    Silu, Gelu, GeluTanh };
template <> inline constexpr auto enumNames<ActivationKind> = makeNames("none", "clamp",
    "hard_swish", "hard_sigmoid", "leaky_relu", "sigmoid", "tanh", "silu", "gelu", "gelu_tanh");

enum class BinaryKind : uint8_t { Add, Sub, Mul, Div, Min, Max, Pow, Mod, Fmod, Prelu, And, Or, Xor
    };
template <> inline constexpr auto enumNames<BinaryKind> = makeNames("add", "sub", "mul", "div",
    "min", "max", "pow", "mod", "fmod", "prelu", "and", "or", "xor");

enum class BlockKind : uint8_t { If, Else, While };
template <> inline constexpr auto enumNames<BlockKind> = makeNames("if", "else", "while");

enum class CompareKind : uint8_t { Equal, NotEqual, Less, LessEqual };
template <> inline constexpr auto enumNames<CompareKind> = makeNames("equal", "not_equal", "less",
    "less_equal");

enum class MathKind : uint8_t { Abs, Neg, Sign, Exp, Log, Sqrt, Erf, Floor, Ceil, Round, Sin, Cos,
    Tan, Asin, Acos, Atan, Sinh, Cosh, Asinh, Acosh, Atanh, Softplus };
template <> inline constexpr auto enumNames<MathKind> = makeNames("abs", "neg", "sign", "exp",
    "log", "sqrt", "erf", "floor", "ceil", "round", "sin", "cos", "tan", "asin", "acos", "atan",
    "sinh", "cosh", "asinh", "acosh", "atanh", "softplus");

enum class NormKind : uint8_t { Layer, Rms };
template <> inline constexpr auto enumNames<NormKind> = makeNames("layer", "rms");

enum class PadKind : uint8_t { Constant, Edge, Reflect, Wrap };
template <> inline constexpr auto enumNames<PadKind> = makeNames("constant", "edge", "reflect",
    "wrap");

enum class PoolKind : uint8_t { Max, Average };
template <> inline constexpr auto enumNames<PoolKind> = makeNames("max", "average");

enum class RandomKind : uint8_t { Uniform, Normal };
template <> inline constexpr auto enumNames<RandomKind> = makeNames("uniform", "normal");

enum class RecurrentKind : uint8_t { Rnn, RnnRelu, Gru, GruResetFirst, Lstm };
template <> inline constexpr auto enumNames<RecurrentKind> = makeNames("rnn", "rnn_relu", "gru",
    "gru_reset_first", "lstm");

enum class ReduceKind : uint8_t { Mean, Sum, Max, Min, Product };
template <> inline constexpr auto enumNames<ReduceKind> = makeNames("mean", "sum", "max", "min",
    "product");

enum class ScatterKind : uint8_t { Replace, Add, Mul, Min, Max };
template <> inline constexpr auto enumNames<ScatterKind> = makeNames("replace", "add", "mul", "min",
    "max");

#else

struct Attention {
  int64_t heads = {};
  float scale = {};
  static constexpr std::tuple fields = {OpField{"heads", &Attention::heads}, OpField{"scale", &Attention::scale}};
  static constexpr OperandInfo operands[] = {{"query"}, {"key"}, {"value"}, {"mask", OperandRole::Plain, true}};
  static constexpr OpInfo info = {OpKind::Attention, operands, OpFamily::Products, IntegerResult::Requantized};
};

struct BatchMatMul {
  static constexpr OperandInfo operands[] = {{"lhs"}, {"rhs"}};
  static constexpr OpInfo info = {OpKind::BatchMatMul, operands, OpFamily::Products, IntegerResult::Requantized};
};

struct Begin {
  BlockKind kind = {};
  static constexpr std::tuple fields = {OpField{"kind", &Begin::kind}};
  static constexpr OperandInfo operands[] = {{"input", OperandRole::Plain}};
  static constexpr OpInfo info = {.kind = OpKind::Begin, .operands = operands, .family = OpFamily::Dynamic,
      .integerResult = IntegerResult::Unsupported, .steers = true};
};

struct Binary {
  BinaryKind kind = {};
  Activation activation = {};
  static constexpr std::tuple fields = {OpField{"kind", &Binary::kind}, OpField{"activation", &Binary::activation,
      true}};
  static constexpr OperandInfo operands[] = {{"lhs"}, {"rhs"}};
  static constexpr OpInfo info = {OpKind::Binary, operands, OpFamily::Elementwise, IntegerResult::Requantized};
};

struct CachedAttention {
  int64_t heads = {};
  float scale = {};
  static constexpr std::tuple fields = {OpField{"heads", &CachedAttention::heads}, OpField{"scale",
      &CachedAttention::scale}};
  static constexpr OperandInfo operands[] = {{"query", OperandRole::Plain}, {"key", OperandRole::Plain}, {"value",
      OperandRole::Plain}, {"mask", OperandRole::Plain, true}, {"past_key", OperandRole::Plain, true}, {"past_value",
      OperandRole::Plain, true}, {"cos", OperandRole::Plain, true}, {"sin", OperandRole::Plain, true}};
  static constexpr OpInfo info = {OpKind::CachedAttention, operands, OpFamily::Products, IntegerResult::Unsupported};
};

struct Carry {
  rt::Sizes shape = {};
  static constexpr std::tuple fields = {OpField{"shape", &Carry::shape}};
  static constexpr OperandInfo operands[] = {{"input", OperandRole::Plain}};
  static constexpr OpInfo info = {.kind = OpKind::Carry, .operands = operands, .family = OpFamily::Dynamic,
      .integerResult = IntegerResult::Unsupported, .steers = true};
};

struct Cast {
  rt::ElementType to = {};
  static constexpr std::tuple fields = {OpField{"to", &Cast::to}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Cast, operands, OpFamily::Elementwise, IntegerResult::Unsupported};
};

struct Compare {
  CompareKind kind = {};
  static constexpr std::tuple fields = {OpField{"kind", &Compare::kind}};
  static constexpr OperandInfo operands[] = {{"lhs"}, {"rhs"}};
  static constexpr OpInfo info = {OpKind::Compare, operands, OpFamily::Elementwise, IntegerResult::Unsupported};
};

struct Concat {
  int64_t axis = {};
  static constexpr std::tuple fields = {OpField{"axis", &Concat::axis}};
  static constexpr OperandInfo operands[] = {{"inputs"}};
  static constexpr OpInfo info = {.kind = OpKind::Concat, .operands = operands, .family = OpFamily::Movement,
      .integerResult = IntegerResult::Requantized, .isVariadic = true};
};

struct Conv {
  std::vector<int64_t> strides = {1, 1};
  std::vector<int64_t> dilations = {1, 1};
  rt::Sizes pads = {0, 0, 0, 0};
  int64_t groups = 1;
  Activation activation = {};
  std::vector<float> outputFactors = {};
  int64_t rotation = 1;
  std::vector<float> factors = {};
  std::vector<float> offsets = {};
  static constexpr std::tuple fields = {OpField{"strides", &Conv::strides, true}, OpField{"dilations", &Conv::dilations,
      true}, OpField{"pads", &Conv::pads, true}, OpField{"groups", &Conv::groups, true}, OpField{"activation",
      &Conv::activation, true}, OpField{"output_factors", &Conv::outputFactors, true}, OpField{"rotation",
      &Conv::rotation, true}, OpField{"factors", &Conv::factors, true}, OpField{"offsets", &Conv::offsets, true}};
  static constexpr OperandInfo operands[] = {{"input"}, {"weights", OperandRole::Weights}, {"bias", OperandRole::Bias,
      true}, {"residual", OperandRole::Activation, true}};
  static constexpr OpInfo info = {.kind = OpKind::Conv, .operands = operands, .family = OpFamily::Products,
      .integerResult = IntegerResult::Requantized, .scalesRows = true};
};

struct CumSum {
  int64_t axis = {};
  static constexpr std::tuple fields = {OpField{"axis", &CumSum::axis}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::CumSum, operands, OpFamily::Axes, IntegerResult::Unsupported};
};

struct Dequantize {
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Dequantize, operands, OpFamily::Elementwise, IntegerResult::Conversion};
};

struct End {
  static constexpr OperandInfo operands[] = {{"inputs", OperandRole::Plain}};
  static constexpr OpInfo info = {.kind = OpKind::End, .operands = operands, .family = OpFamily::Dynamic, .integerResult
      = IntegerResult::Unsupported, .isVariadic = true, .steers = true};
};

struct Gather {
  int64_t axis = {};
  int64_t weightBits = 0;
  static constexpr std::tuple fields = {OpField{"axis", &Gather::axis}, OpField{"weight_bits", &Gather::weightBits,
      true}};
  static constexpr OperandInfo operands[] = {{"input"}, {"indices", OperandRole::Plain}};
  static constexpr OpInfo info = {.kind = OpKind::Gather, .operands = operands, .family = OpFamily::Movement,
      .integerResult = IntegerResult::SameAsInput, .scalesRows = true};
};

struct GatherElements {
  int64_t axis = {};
  static constexpr std::tuple fields = {OpField{"axis", &GatherElements::axis}};
  static constexpr OperandInfo operands[] = {{"input"}, {"indices", OperandRole::Plain}};
  static constexpr OpInfo info = {OpKind::GatherElements, operands, OpFamily::Movement, IntegerResult::SameAsInput};
};

struct Interpolate {
  int64_t axis = {};
  static constexpr std::tuple fields = {OpField{"axis", &Interpolate::axis}};
  static constexpr OperandInfo operands[] = {{"input"}, {"indices", OperandRole::Plain}, {"coefficients",
      OperandRole::Plain}};
  static constexpr OpInfo info = {OpKind::Interpolate, operands, OpFamily::Axes, IntegerResult::Unsupported};
};

struct Math {
  MathKind kind = {};
  static constexpr std::tuple fields = {OpField{"kind", &Math::kind}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Math, operands, OpFamily::Elementwise, IntegerResult::Unsupported};
};

struct MatMul {
  Activation activation = {};
  std::vector<float> outputFactors = {};
  int64_t rotation = 1;
  std::vector<float> factors = {};
  std::vector<float> offsets = {};
  int64_t weightBits = 0;
  static constexpr std::tuple fields = {OpField{"activation", &MatMul::activation, true}, OpField{"output_factors",
      &MatMul::outputFactors, true}, OpField{"rotation", &MatMul::rotation, true}, OpField{"factors", &MatMul::factors,
      true}, OpField{"offsets", &MatMul::offsets, true}, OpField{"weight_bits", &MatMul::weightBits, true}};
  static constexpr OperandInfo operands[] = {{"input"}, {"weights", OperandRole::Weights}, {"bias", OperandRole::Bias,
      true}, {"residual", OperandRole::Activation, true}};
  static constexpr OpInfo info = {.kind = OpKind::MatMul, .operands = operands, .family = OpFamily::Products,
      .integerResult = IntegerResult::Requantized, .scalesRows = true};
};

struct Merge {
  rt::Sizes shape = {};
  static constexpr std::tuple fields = {OpField{"shape", &Merge::shape}};
  static constexpr OperandInfo operands[] = {{"block", OperandRole::Plain}, {"taken", OperandRole::Plain}, {"otherwise",
      OperandRole::Plain}};
  static constexpr OpInfo info = {.kind = OpKind::Merge, .operands = operands, .family = OpFamily::Dynamic,
      .integerResult = IntegerResult::Unsupported, .steers = true};
};

struct Nms {
  rt::Sizes k = {};
  static constexpr std::tuple fields = {OpField{"k", &Nms::k}};
  static constexpr OperandInfo operands[] = {{"boxes", OperandRole::Plain}, {"scores", OperandRole::Plain},
      {"thresholds", OperandRole::Plain}};
  static constexpr OpInfo info = {OpKind::Nms, operands, OpFamily::Dynamic, IntegerResult::Unsupported};
};

struct NonZero {
  static constexpr OperandInfo operands[] = {{"input", OperandRole::Plain}};
  static constexpr OpInfo info = {OpKind::NonZero, operands, OpFamily::Dynamic, IntegerResult::Unsupported};
};

struct Norm {
  NormKind kind = {};
  float epsilon = {};
  static constexpr std::tuple fields = {OpField{"kind", &Norm::kind}, OpField{"epsilon", &Norm::epsilon}};
  static constexpr OperandInfo operands[] = {{"input"}, {"scale", OperandRole::Plain, true}, {"shift",
      OperandRole::Plain, true}};
  static constexpr OpInfo info = {OpKind::Norm, operands, OpFamily::Axes, IntegerResult::Unsupported};
};

struct Pad {
  PadKind kind = {};
  rt::Sizes before = {};
  rt::Sizes after = {};
  float value = 0;
  static constexpr std::tuple fields = {OpField{"kind", &Pad::kind}, OpField{"before", &Pad::before}, OpField{"after",
      &Pad::after}, OpField{"value", &Pad::value, true}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Pad, operands, OpFamily::Movement, IntegerResult::SameAsInput};
};

struct Pool {
  PoolKind kind = {};
  rt::Sizes window = {};
  std::vector<int64_t> strides = {1, 1};
  rt::Sizes pads = {0, 0, 0, 0};
  rt::Sizes countedPads = {0, 0, 0, 0};
  static constexpr std::tuple fields = {OpField{"kind", &Pool::kind}, OpField{"window", &Pool::window},
      OpField{"strides", &Pool::strides, true}, OpField{"pads", &Pool::pads, true}, OpField{"counted_pads",
      &Pool::countedPads, true}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Pool, operands, OpFamily::Axes, IntegerResult::SameAsInput};
};

struct Quantize {
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Quantize, operands, OpFamily::Elementwise, IntegerResult::Conversion};
};

struct Random {
  RandomKind kind = {};
  rt::Sizes shape = {};
  static constexpr std::tuple fields = {OpField{"kind", &Random::kind}, OpField{"shape", &Random::shape}};
  static constexpr OperandInfo operands[] = {{"seed", OperandRole::Plain}};
  static constexpr OpInfo info = {OpKind::Random, operands, OpFamily::Dynamic, IntegerResult::Unsupported};
};

struct ReadSize {
  rt::Sizes size = {};
  static constexpr std::tuple fields = {OpField{"size", &ReadSize::size}};
  static constexpr OperandInfo operands[] = {{"input", OperandRole::Plain}};
  static constexpr OpInfo info = {.kind = OpKind::ReadSize, .operands = operands, .family = OpFamily::Dynamic,
      .integerResult = IntegerResult::Unsupported, .steers = true};
};

struct Recurrent {
  RecurrentKind kind = {};
  int64_t reverse = 0;
  float cellClip = 0;
  static constexpr std::tuple fields = {OpField{"kind", &Recurrent::kind}, OpField{"reverse", &Recurrent::reverse,
      true}, OpField{"cell_clip", &Recurrent::cellClip, true}};
  static constexpr OperandInfo operands[] = {{"input", OperandRole::Plain}, {"weights", OperandRole::Plain}, {"hidden",
      OperandRole::Plain}, {"cell", OperandRole::Plain, true}, {"bias", OperandRole::Plain, true}, {"lengths",
      OperandRole::Plain, true}};
  static constexpr OpInfo info = {OpKind::Recurrent, operands, OpFamily::Products, IntegerResult::Unsupported};
};

struct Reduce {
  ReduceKind kind = {};
  std::vector<int64_t> axes = {};
  static constexpr std::tuple fields = {OpField{"kind", &Reduce::kind}, OpField{"axes", &Reduce::axes}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Reduce, operands, OpFamily::Axes, IntegerResult::Requantized};
};

struct Requantize {
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Requantize, operands, OpFamily::Elementwise, IntegerResult::Conversion};
};

struct Reshape {
  rt::Sizes shape = {};
  static constexpr std::tuple fields = {OpField{"shape", &Reshape::shape}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {.kind = OpKind::Reshape, .operands = operands, .family = OpFamily::Movement,
      .integerResult = IntegerResult::SameAsInput, .rearranges = true};
};

struct Scatter {
  ScatterKind kind = {};
  int64_t axis = {};
  static constexpr std::tuple fields = {OpField{"kind", &Scatter::kind}, OpField{"axis", &Scatter::axis}};
  static constexpr OperandInfo operands[] = {{"input"}, {"indices", OperandRole::Plain}, {"updates"}};
  static constexpr OpInfo info = {OpKind::Scatter, operands, OpFamily::Axes, IntegerResult::Unsupported};
};

struct Select {
  static constexpr OperandInfo operands[] = {{"condition", OperandRole::Plain}, {"lhs"}, {"rhs"}};
  static constexpr OpInfo info = {OpKind::Select, operands, OpFamily::Elementwise, IntegerResult::Unsupported};
};

struct Slice {
  rt::Sizes starts = {};
  rt::Sizes sizes = {};
  std::vector<int64_t> steps = {};
  static constexpr std::tuple fields = {OpField{"starts", &Slice::starts}, OpField{"sizes", &Slice::sizes},
      OpField{"steps", &Slice::steps}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Slice, operands, OpFamily::Movement, IntegerResult::SameAsInput};
};

struct Softmax {
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Softmax, operands, OpFamily::Axes, IntegerResult::Unsupported};
};

struct TopK {
  rt::Sizes k = {};
  int64_t largest = 1;
  static constexpr std::tuple fields = {OpField{"k", &TopK::k}, OpField{"largest", &TopK::largest, true}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {.kind = OpKind::TopK, .operands = operands, .family = OpFamily::Axes, .integerResult =
      IntegerResult::Unsupported, .maxResults = 2};
};

struct Transpose {
  std::vector<int64_t> permutation = {};
  static constexpr std::tuple fields = {OpField{"permutation", &Transpose::permutation}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {.kind = OpKind::Transpose, .operands = operands, .family = OpFamily::Movement,
      .integerResult = IntegerResult::SameAsInput, .rearranges = true};
};

struct Unary {
  Activation activation = {};
  static constexpr std::tuple fields = {OpField{"activation", &Unary::activation, true}};
  static constexpr OperandInfo operands[] = {{"input"}};
  static constexpr OpInfo info = {OpKind::Unary, operands, OpFamily::Elementwise, IntegerResult::Requantized};
};

using Any = std::variant<Attention, BatchMatMul, Begin, Binary, CachedAttention, Carry, Cast,
    Compare, Concat, Conv, CumSum, Dequantize, End, Gather, GatherElements, Interpolate, Math,
    MatMul, Merge, Nms, NonZero, Norm, Pad, Pool, Quantize, Random, ReadSize, Recurrent, Reduce,
    Requantize, Reshape, Scatter, Select, Slice, Softmax, TopK, Transpose, Unary>;

#endif
