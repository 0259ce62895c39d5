//===- LayerOp.td - How a layer is declared ----------------*- tablegen -*-===//
//
// One record gives an op of the dialect, its syntax, and the struct and traits
// that the runtime has for it in tune/Runtime/Op.h.
//
//===----------------------------------------------------------------------===//

#ifndef TUNE_DIALECT_TUNE_LAYEROP_TD
#define TUNE_DIALECT_TUNE_LAYEROP_TD

include "tune/Dialect/Tune/TuneBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tune_Tensor : RankedTensorOf<[AnyType]>;

// An attribute whose accessor gives a C++ value in place of what is stored.
class Tune_ValueAttr<Attr stored, string type, string read>
    : Attr<stored.predicate, stored.summary> {
  let storageType = stored.storageType;
  let returnType = type;
  let convertFromStorage = read;
}
def Tune_IntAttr : Tune_ValueAttr<DenseI64ArrayAttr, "int64_t", "$_self[0]">;
def Tune_RealAttr : Tune_ValueAttr<DenseF32ArrayAttr, "float", "$_self[0]">;

// An enum is stored by name, as in a `.tuned` file.
class Tune_EnumAttr<string name, list<string> names = []>
    : Tune_ValueAttr<StrAttr, "::tune::" # name,
                     "*::tune::parseEnum<::tune::" # name # ">($_self.getValue())"> {
  let constBuilderCall = "$_builder.getStringAttr(::tune::toString($0))";
  string enumName = name;
  list<string> cases = names;
}

// `role` is an OperandRole, and `syntax` follows the previous operand's.
class Tune_Operand<string n, string r = "Activation", bit optional = 0> {
  string name = n;
  string role = r;
  bit isOptional = optional;
  TypeConstraint type = !if(optional, Optional<Tune_Tensor>, Tune_Tensor);
  string syntax = !if(optional, "(`" # n # "` $" # n # "^)?", "`,` $" # n);
}

// A member of the op's struct. With an initial value it may be left out.
class Tune_Field<string n, string type, Attr attr, string directive,
                 string initial = ""> {
  string name = n;
  string cppType = type;
  string initialValue = initial;
  dag arguments = !dag(ins, [!if(!empty(initial), attr, OptionalAttr<attr>)], [n]);
  string syntax = "`" # n # "` custom<" # directive # ">($" # n # ")";
}
class Ints<string name, string initial = "">
    : Tune_Field<name, "std::vector<int64_t>", DenseI64ArrayAttr, "List", initial>;
// Integers that may be formulas. Patterns read them through getOp().
def Tune_SizeListAttr : Attr<CPred<"::tune::toRuntimeSizes($_self).has_value()">,
                             "integers or formulas"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::mlir::Attribute";
  let convertFromStorage = "$_self";
}
class Sizes<string name, string initial = "">
    : Tune_Field<name, "rt::Sizes", Tune_SizeListAttr, "Sizes", initial>;
class Size<string name> : Tune_Field<name, "rt::Sizes", Tune_SizeListAttr, "Size">;
class Reals<string name>
    : Tune_Field<name, "std::vector<float>", DenseF32ArrayAttr, "Reals", "{}">;
class Int<string name, string initial = "">
    : Tune_Field<name, "int64_t", Tune_IntAttr, "Single", initial>;
class Real<string name, string initial = "">
    : Tune_Field<name, "float", Tune_RealAttr, "Real", initial>;
class Choice<string name, Tune_EnumAttr attr>
    : Tune_Field<name, attr.enumName, attr, "Keyword">;

// tune.OP "NAME" KIND OPERANDS FIELDS generated absorbed [...] : (TYPES) -> TYPE
//
// `family` is an OpFamily, `integer` an IntegerResult, and `marks` are flags of
// OpInfo. The `further` results follow the first, are never quantized, and may be
// left out from the end.
class Tune_LayerOp<string mnemonic, string family, string integer,
                   list<Tune_Operand> inputs, list<Tune_Field> own = [],
                   list<string> marks = [], list<string> further = []>
    : Op<Tune_Dialect, mnemonic, !listconcat(
        !if(!gt(!size(!filter(x, inputs, x.isOptional)), 1),
            [AttrSizedOperandSegments], []<Trait>),
        !if(!empty(!filter(x, marks, !eq(x, "steers"))), [Pure], []<Trait>),
        [Tune_LayerOpInterface,
         DeclareOpInterfaceMethods<InferShapedTypeOpInterface,
                                   ["inferReturnTypeComponents"]>])> {
  string opFamily = family;
  string integerResult = integer;
  list<Tune_Operand> layerOperands = inputs;
  list<Tune_Field> fields = own;
  list<string> flags = marks;
  int maxResults = !add(1, !size(further));

  let arguments = !con(
      !foldl(!dag(ins, !foreach(x, inputs, x.type), !foreach(x, inputs, x.name)),
             own, all, x, !con(all, x.arguments)),
      (ins StrAttr:$name, UnitAttr:$generated, OptionalAttr<StrArrayAttr>:$absorbed));
  let results = !con((outs Tune_Tensor:$result),
                     !dag(outs, !listsplat(Optional<Tune_Tensor>, !size(further)), further));
  defvar named = !filter(x, own, !ne(x.name, "kind"));
  let assemblyFormat = !interleave(
      ["$name", !if(!eq(!size(named), !size(own)), "", "custom<Keyword>($kind)"),
       "$" # !head(inputs).name] # !foreach(x, !tail(inputs), x.syntax) #
      !foreach(x, !filter(y, named, !empty(y.initialValue)), x.syntax), " ") #
      " oilist(" # !interleave(
      !foreach(x, !filter(y, named, !not(!empty(y.initialValue))), x.syntax) #
      ["`generated` $generated", "`absorbed` $absorbed"], " | ") #
      ") attr-dict `:` functional-type(operands, results)";
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::inferReturnTypeComponents(
        ::mlir::MLIRContext *context, std::optional<::mlir::Location> location,
        ::mlir::ValueShapeRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange regions,
        ::llvm::SmallVectorImpl<::mlir::ShapedTypeComponents> &shapes) {
      return ::tune::detail::inferLayerShape(
          ::mlir::OperationName(getOperationName(), context), location,
          operands, attributes,
          properties ? getPropertiesAsAttr(context, *properties.as<Properties *>())
                     : nullptr,
          shapes);
    }
  }];
}

#endif // TUNE_DIALECT_TUNE_LAYEROP_TD
