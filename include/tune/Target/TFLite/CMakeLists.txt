set(LLVM_TARGET_DEFINITIONS Export.td)
mlir_tablegen(Export.h.inc -gen-pass-decls -name Circle
              EXTRA_INCLUDES ${MLIR_INCLUDE_DIRS})
add_public_tablegen_target(TuneTFLiteIncGen)
