# tune_tablegen(FOLDER/NAME.td [output generator]...)
macro(tune_tablegen source)
  cmake_path(SET LLVM_TARGET_DEFINITIONS ${source})
  cmake_path(GET LLVM_TARGET_DEFINITIONS PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  string(TOLOWER "-dialect=${group};-typedefs-dialect=${group};-attrdefs-dialect=${group}" dialect)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${folder})
  set(pairs ${ARGN})
  while(pairs)
    list(POP_FRONT pairs output generator)
    mlir_tablegen(${folder}/${output}.inc -gen-${generator} -name ${group} ${dialect}
      EXTRA_INCLUDES ${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})
  endwhile()
endmacro()

tune_tablegen(Dialect/Tune/TuneBase.td
  TuneDialect.h dialect-decls TuneDialect.cpp dialect-defs
  TuneInterfaces.h op-interface-decls TuneInterfaces.cpp op-interface-defs)
tune_tablegen(Dialect/Tune/TuneOps.td TuneOps.h op-decls TuneOps.cpp op-defs)
tune_tablegen(Dialect/Tune/TuneAttrs.td TuneAttrs.h attrdef-decls TuneAttrs.cpp attrdef-defs)
tune_tablegen(Dialect/Kernel/KernelOps.td
  KernelDialect.h dialect-decls KernelDialect.cpp dialect-defs
  KernelAttrs.h attrdef-decls KernelAttrs.cpp attrdef-defs
  KernelTypes.h typedef-decls KernelTypes.cpp typedef-defs
  KernelOps.h op-decls KernelOps.cpp op-defs)
foreach(library Conversion Dialect/Kernel Report Target Transforms)
  tune_tablegen(${library}/Passes.td Passes.h pass-decls)
endforeach()
add_public_tablegen_target(TuneIncGen)
add_dependencies(TuneMLIR TuneIncGen)
