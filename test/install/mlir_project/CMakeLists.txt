cmake_minimum_required(VERSION 3.25)
project(mlir_project C CXX)

find_package(Hybrid REQUIRED)
set(LLVM_PREFIX /usr/lib/llvm-22 CACHE PATH "Where LLVM and MLIR 22 are")

add_executable(mlir_project main.c)
target_include_directories(mlir_project PRIVATE ${LLVM_PREFIX}/include)
target_link_directories(mlir_project PRIVATE ${LLVM_PREFIX}/lib)
set(c_api Affine Arith ControlFlow Func GPU LLVM Math MemRef NVVM OpenMP SCF UB Vector IR)
list(TRANSFORM c_api PREPEND MLIRCAPI)
target_link_libraries(mlir_project PRIVATE Hybrid::passes ${c_api} MLIR LLVM)
