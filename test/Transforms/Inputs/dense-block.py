"""Prints a profiled model in which each layer reads all earlier ones."""

LAYERS = 30

print("""
!t = tensor<1xf32>
#r = #tune.range<min = -1.0, max = 1.0>
#convert = [#tune.timing<routine = "cpu:qint8", ns = 1>]
#times = [#tune.timing<routine = "cpu", ns = 90>, #tune.timing<routine = "cpu:qint8", ns = 10>,
          #tune.timing<routine = "cpu:qint8", writes_f32 = true, ns = 10>]
""")
notes = "tune.range = #r, tune.quantize_timings = #convert, tune.dequantize_timings = #convert"
print(f"func.func @main(%x: !t {{{notes}}}) -> !t {{")
values = ["%x"]
for i in range(LAYERS):
    joined = f"tensor<{len(values)}xf32>"
    print(
        f'%j{i} = tune.concat "joined{i}" {", ".join(values)} axis 0',
        f"{{{notes}, tune.timings = #times}} : ({', '.join(['!t'] * len(values))}) -> {joined}",
    )
    print(
        f'%l{i} = tune.reduce "layer{i}" mean %j{i} axes [0]',
        f"{{{notes}, tune.timings = #times}} : ({joined}) -> !t",
    )
    values.append(f"%l{i}")
print(f"return {values[-1]} : !t }}")
