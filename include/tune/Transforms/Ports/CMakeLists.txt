set(LLVM_TARGET_DEFINITIONS Ports.td)
mlir_tablegen(Ports.h.inc -gen-pass-decls -name Ports
              EXTRA_INCLUDES ${MLIR_INCLUDE_DIRS})
add_public_tablegen_target(TunePortsIncGen)
