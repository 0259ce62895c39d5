module {
  kernel.entry @main tuned_for "avx512vnni" threads 1 attributes {tune.calibration = #tune.calibration<method = "given", samples = 0 : i64>, tune.search = #tune.search<method = "time", predicted_ms = 9.750000e-04 : f64>} {
    %0 = kernel.input "x" : !kernel.buffer<1x3x6x6xf32>
    %1 = kernel.buffer "x.quantize" : !kernel.buffer<1x3x6x6x!quant.uniform<u8:f32, 0.025565382093191147:131>>
    kernel.call "cpu:qint8/vector" {
      kernel.layer "x.quantize" = quantize ins(%0 : !kernel.buffer<1x3x6x6xf32>) outs(%1 : !kernel.buffer<1x3x6x6x!quant.uniform<u8:f32, 0.025565382093191147:131>>)
    }
    %2 = kernel.buffer "t0:transpose" : !kernel.buffer<1x6x6x3x!quant.uniform<u8:f32, 0.025565382093191147:131>>
    kernel.call "cpu:qint8/blocked" {
      kernel.layer "t0:transpose" = transpose with {permutation = array<i64: 0, 2, 3, 1>} ins(%1 : !kernel.buffer<1x3x6x6x!quant.uniform<u8:f32, 0.025565382093191147:131>>) outs(%2 : !kernel.buffer<1x6x6x3x!quant.uniform<u8:f32, 0.025565382093191147:131>>)
    }
    %3 = kernel.constant "first.weights" dense_resource<data_0f4687cd57238381> : tensor<8x3x3x3xi8> -> !kernel.buffer<8x3x3x3x!quant.uniform<i8:f32:0, {0.0035232470836490393,0.0029704873450100422,0.0033390999305993319,0.0025595976039767265,0.003409762866795063,0.0036341743543744087,0.0029321508482098579,0.0035010210704058409}>>
    %4 = kernel.constant "first.bias" dense<[-80, -7390, -10164, 46855, -887, -21706, -8652, 7575]> : tensor<8xi32> -> !kernel.buffer<8xi32>
    %5 = kernel.buffer "first" : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.023598391562700272>>
    kernel.call "cpu:qint8/direct" with {rows = 6 : i64, vectors = 1 : i64} {
      kernel.layer "first" = conv with {activation = "clamp", activation_args = array<f32: 0.000000e+00, 0x7F800000>, pads = array<i64: 1, 1, 1, 1>} ins(%2 : !kernel.buffer<1x6x6x3x!quant.uniform<u8:f32, 0.025565382093191147:131>>, %3 : !kernel.buffer<8x3x3x3x!quant.uniform<i8:f32:0, {0.0035232470836490393,0.0029704873450100422,0.0033390999305993319,0.0025595976039767265,0.003409762866795063,0.0036341743543744087,0.0029321508482098579,0.0035010210704058409}>>, %4 : !kernel.buffer<8xi32>, none) outs(%5 : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.023598391562700272>>)
    }
    %6 = kernel.constant "second.weights" dense_resource<data_4a9b6a58fe029541> : tensor<8x3x3x1xi8> -> !kernel.buffer<8x3x3x1x!quant.uniform<i8:f32:0, {0.0038665172178298235,0.0081531144678592681,0.006699275691062212,0.0061569768004119396,0.003717819694429636,0.0072330906987190247,0.007706156000494957,0.003764518303796649}>>
    %7 = kernel.constant "second.bias" dense<[-3196, 1566, -7976, 5732, 13715, 3732, 3070, -42463]> : tensor<8xi32> -> !kernel.buffer<8xi32>
    %8 = kernel.buffer "second" : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.023529412224888802>>
    kernel.call "cpu:qint8/depthwise" with {rows = 6 : i64, vectors = 1 : i64} {
      kernel.layer "second" = conv with {activation = "clamp", activation_args = array<f32: 0.000000e+00, 6.000000e+00>, groups = array<i64: 8>, pads = array<i64: 1, 1, 1, 1>} ins(%5 : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.023598391562700272>>, %6 : !kernel.buffer<8x3x3x1x!quant.uniform<i8:f32:0, {0.0038665172178298235,0.0081531144678592681,0.006699275691062212,0.0061569768004119396,0.003717819694429636,0.0072330906987190247,0.007706156000494957,0.003764518303796649}>>, %7 : !kernel.buffer<8xi32>, none) outs(%8 : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.023529412224888802>>)
    }
    %9 = kernel.constant "third.weights" dense<[[[[52, -5, -30, -127, 11, 83, -53, -93]]], [[[127, -114, 106, 18, -83, -30, -95, 70]]], [[[40, -64, -127, 35, 110, -13, 48, -43]]], [[[6, -25, 25, -127, 54, -19, 30, -29]]], [[[24, -80, 89, -127, -77, 18, 109, 21]]], [[[-16, -89, -12, -1, 106, 39, -96, 127]]], [[[-34, -76, 127, -4, -32, 19, 73, 86]]], [[[-87, 127, 60, -24, -52, -62, 8, -41]]]]> : tensor<8x1x1x8xi8> -> !kernel.buffer<8x1x1x8x!quant.uniform<i8:f32:0, {0.0017554566729813814,0.0034234931226819754,0.0030684489756822586,0.0042030327022075653,0.0047424719668924809,0.0056423195637762547,0.0041057365015149117,0.0055635427124798298}>>
    %10 = kernel.constant "third.bias" dense<[-18518, 10071, 5049, -3990, 6580, 10300, -11330, -4609]> : tensor<8xi32> -> !kernel.buffer<8xi32>
    %11 = kernel.buffer "third" : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.014406716451048851>>
    kernel.call "cpu:qint8/direct" with {rows = 6 : i64, vectors = 1 : i64} {
      kernel.layer "third" = conv with {activation = "clamp", activation_args = array<f32: 0.000000e+00, 0x7F800000>} ins(%8 : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.023529412224888802>>, %9 : !kernel.buffer<8x1x1x8x!quant.uniform<i8:f32:0, {0.0017554566729813814,0.0034234931226819754,0.0030684489756822586,0.0042030327022075653,0.0047424719668924809,0.0056423195637762547,0.0041057365015149117,0.0055635427124798298}>>, %10 : !kernel.buffer<8xi32>, %5 : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.023598391562700272>>) outs(%11 : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.014406716451048851>>)
    }
    %12 = kernel.buffer "pooled" : !kernel.buffer<1x3x3x8x!quant.uniform<u8:f32, 0.014406716451048851>>
    kernel.call "cpu:qint8/window" {
      kernel.layer "pooled" = pool with {kind = "max", strides = array<i64: 2, 2>, window = array<i64: 2, 2>} ins(%11 : !kernel.buffer<1x6x6x8x!quant.uniform<u8:f32, 0.014406716451048851>>) outs(%12 : !kernel.buffer<1x3x3x8x!quant.uniform<u8:f32, 0.014406716451048851>>)
    }
    %13 = kernel.buffer "mean" : !kernel.buffer<1x1x1x8x!quant.uniform<u8:f32, 0.0093591446056962013>>
    kernel.call "cpu:qint8/sum" {
      kernel.layer "mean" = reduce with {axes = array<i64: 1, 2>, kind = "mean"} ins(%12 : !kernel.buffer<1x3x3x8x!quant.uniform<u8:f32, 0.014406716451048851>>) outs(%13 : !kernel.buffer<1x1x1x8x!quant.uniform<u8:f32, 0.0093591446056962013>>)
    }
    %14 = kernel.buffer "flat" : !kernel.buffer<1x8x!quant.uniform<u8:f32, 0.0093591446056962013>>
    kernel.call "cpu:qint8/view" {
      kernel.layer "flat" = reshape with {shape = array<i64: 1, 8>} ins(%13 : !kernel.buffer<1x1x1x8x!quant.uniform<u8:f32, 0.0093591446056962013>>) outs(%14 : !kernel.buffer<1x8x!quant.uniform<u8:f32, 0.0093591446056962013>>)
    }
    %15 = kernel.constant "y.weights" dense<[[81, 62, 19, 100, -93, -127, -74, 11], [-101, -62, -123, -78, -127, 46, 100, -61], [-17, -46, 42, 7, 127, -87, 29, 35], [-22, 35, -86, 127, -80, 55, -67, 69], [-16, 7, 2, 47, -14, -127, -33, 8]]> : tensor<5x8xi8> -> !kernel.buffer<5x8x!quant.uniform<i8:f32:0, {0.01164675410836935,0.0079117100685834885,0.012552415952086449,0.016683489084243774,0.02336365170776844}>>
    %16 = kernel.constant "y.bias" dense<[-4041, 10396, 8643, -946, -6812]> : tensor<5xi32> -> !kernel.buffer<5xi32>
    %17 = kernel.buffer "y" : !kernel.buffer<1x5xf32>
    kernel.call "cpu:qint8/direct" with {rows = 1 : i64, vectors = 1 : i64} {
      kernel.layer "y" = matmul ins(%14 : !kernel.buffer<1x8x!quant.uniform<u8:f32, 0.0093591446056962013>>, %15 : !kernel.buffer<5x8x!quant.uniform<i8:f32:0, {0.01164675410836935,0.0079117100685834885,0.012552415952086449,0.016683489084243774,0.02336365170776844}>>, %16 : !kernel.buffer<5xi32>, none) outs(%17 : !kernel.buffer<1x5xf32>)
    }
    kernel.output "y" %17 : !kernel.buffer<1x5xf32>
  }
}

{-#
  dialect_resources: {
    builtin: {
      data_0f4687cd57238381: "0x0800000007BB16F9DE392302F906814BE3F4DC14BC1347D83134E205DAEFD7C4D6ECE2F85E0E337FBF6175F2AE55F662172357B20E330017112BB6E33A1713DC19F169285BB4BC4CDADA2536E78103BD037364270BD0EA97E47626AEDF4AA0C9F42F13AF2C4E42610CA0C7D4CA7F9B2F8129B016300FDF42E0062CC6FC30C50B040F27AF14D5F84B50D5FF3711E54AEDFF3D9BB183FA1041D5FA1239C116F18114041B14D3F0DD03F3F13CBC771828FD28F306F6E39E9F226C44E13C815B46F017E6E6B99520E6B8DC4C3CDE07FDA87FF028D55A2C20B9E6F5E0091F",
      data_4a9b6a58fe029541: "0x08000000D57556F3D7A9C4816841CDD0B8D981D135F22BE8580AED7FF0C30AFE3ACE2C2EDC09D37FC1D7A0E1FF45C9EF81DA7F30DCC2D3FF02DEC83E14F0F6E98105D2A7C74198813943AB32"
    }
  }
#-}

