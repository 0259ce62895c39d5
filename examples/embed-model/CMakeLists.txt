cmake_minimum_required(VERSION 3.21)
project(EmbedModel LANGUAGES C)

find_package(Tune 0.1 REQUIRED)

# With `CALIBRATION samples.npz` the model would be int8.
tune_add_model(fashion MODEL ../fashion-mnist/model.onnx EMBED)

add_executable(classify classify.c)
target_link_libraries(classify PRIVATE fashion Tune::runtime_static)
