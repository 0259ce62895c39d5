set(LLVM_TARGET_DEFINITIONS Recording.td)
mlir_tablegen(Recording.h.inc -gen-pass-decls -name Recording
              EXTRA_INCLUDES ${MLIR_INCLUDE_DIRS})
add_public_tablegen_target(TuneRecordingIncGen)
