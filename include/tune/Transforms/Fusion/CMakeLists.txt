set(LLVM_TARGET_DEFINITIONS Fusion.td)
mlir_tablegen(Fusion.h.inc -gen-pass-decls -name Fusion
              EXTRA_INCLUDES ${MLIR_INCLUDE_DIRS})
add_public_tablegen_target(TuneFusionIncGen)
