//===- Main.h - Makes a tool's main() a function of the library -*- C++ -*-===//

#ifndef TUNE_PYTHON_WHEEL_MAIN_H
#define TUNE_PYTHON_WHEEL_MAIN_H

extern "C" int TUNE_MAIN(int argc, char **argv);
#define main TUNE_MAIN

#endif // TUNE_PYTHON_WHEEL_MAIN_H
