set(LLVM_TARGET_DEFINITIONS Recovery.td)
mlir_tablegen(Recovery.h.inc -gen-pass-decls -name Recovery
              EXTRA_INCLUDES ${MLIR_INCLUDE_DIRS})
add_public_tablegen_target(TuneRecoveryIncGen)
