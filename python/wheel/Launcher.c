//===- Launcher.c - A tool whose code is in the library -------------------===//

int TUNE_MAIN(int argc, char **argv);

int main(int argc, char **argv) { return TUNE_MAIN(argc, argv); }
