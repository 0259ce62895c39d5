module {
  func.func @main_steps_4(%arg0: tensor<?x1x4xf32, #tune.open<"steps">> {tune.axes = ["steps", "", ""], tune.name = "x"}) -> (tensor<?x1x1x3xf32, #tune.open<"steps">> {tune.name = "cell"}, tensor<1x?xi64, #tune.open<"found">> {tune.name = "found"}, tensor<?x3xi64, #tune.open<"found_2">> {tune.name = "kept"}, tensor<?x4xf32, #tune.open<"steps">> {tune.name = "scattered"}, tensor<?x2xf32, #tune.open<"steps">> {tune.name = "chosen"}, tensor<?x4xf32, #tune.open<"steps">> {tune.name = "repeated"}, tensor<?xf64, #tune.open<"steps">> {tune.name = "squares"}, tensor<?x4xf32, #tune.open<"steps">> {tune.name = "noise"}) attributes {tune.conditions = {"1 <= steps" = "LSTM node (output 't11')"}, tune.dims = {steps = 4 : i64}, tune.source = #tune.source<structure = "745ba38d74a0d91a", weights = "98f722f7adf6b7e1">, tune.symbols = {found = 4 : i64, found_2 = 3 : i64, steps = 4 : i64, taken = 1 : i64}} {
    %0 = tune.constant dense<1065353216> : tensor<i64>
    %1 = tune.constant dense<0> : tensor<i64>
    %2 = tune.constant dense<1> : tensor<i64>
    %3 = tune.constant dense<[[0.251341432, 0.436521083, -1.12507057, -0.0378507636], [0.494856507, -0.640196979, 0.193184793, 0.101057194], [-0.0821472927, -0.356534034, -0.29082042, 0.347085983], [-0.53718245, 0.310508937, 0.0546398498, -0.379184872]]> : tensor<4x4xf32>
    %4 = tune.constant dense<0> : tensor<i64>
    %5 = tune.constant dense<0> : tensor<i64>
    %6 = tune.constant dense<[[-0.216392919, 0.124892689, 0.0805047899, -0.670609832], [-0.367741644, 0.515726566, -0.292764425, -0.700760126]]> : tensor<2x4xf32>
    %7 = tune.constant dense<[[-0.638840079, 0.290582895, -0.377302885, -0.143693849], [0.315205753, 0.647279382, 0.844553709, 0.787204146]]> : tensor<2x4xf32>
    %8 = tune.constant dense<1.000000e+00> : tensor<1x4xf32>
    %9 = tune.constant dense<1> : tensor<1xi64>
    %10 = tune.constant dense<1> : tensor<1xi64>
    %11 = tune.constant dense<1> : tensor<1xi64>
    %12 = tune.constant dense<0> : tensor<1x1xi64>
    %13 = tune.constant dense<0> : tensor<1x1xi64>
    %14 = tune.constant dense<-1> : tensor<1x1x1xi64>
    %15 = tune.constant dense<[2.000000e-01, 0xFF800000]> : tensor<2xf32>
    %16 = tune.constant dense<0.000000e+00> : tensor<1xf32>
    %17 = tune.constant dense<0.000000e+00> : tensor<1x3xf32>
    %18 = tune.constant dense<0.000000e+00> : tensor<1x3xf32>
    %19 = tune.constant dense<[[1.80163491, 1.31510377, 0.35738042], [-1.20831859, -0.0044541331, 0.656474948], [-1.28836143, 0.395122051, 0.429863691], [0.696042716, -1.18411791, -0.661702573], [-0.436435252, -1.16980195, 1.73936784], [-0.495910734, 0.328969628, -0.258572549], [1.58347285, 1.32036102, 0.633352637], [-2.20350981, 0.0520289727, 0.683686196], [1.00396156, -0.617907047, 1.82201135], [-1.32043099, -0.66152805, 9.350500e-01], [0.0490546152, 2.00239253, 0.188519195], [-0.633194089, -0.377563506, -1.09114611]]> : tensor<12x3xf32>
    %20 = tune.constant dense<0.000000e+00> : tensor<12xf32>
    %21 = tune.constant dense<[[0.125730217, -0.132104859, 0.640422642, 0.104900114], [-0.535669386, 0.361595064, 1.304000e+00, 0.947080969], [-0.703735232, -1.26542151, -0.623274446, 0.0413259789], [-2.3250308, -0.218791664, -1.245911, -0.73226738], [-5.442590e-01, -0.316300154, 0.411630541, 1.04251337], [-0.12853466, 1.36646342, -0.66519469, 0.351510078], [0.903470158, 0.0940122976, -0.743499279, -0.921725392], [-0.457725823, 0.22019513, -1.00961816, -0.209175572], [-0.159225017, 0.540845573, 0.214659125, 0.355372697], [-0.653828621, -0.129613638, 0.783975481, 1.49343109], [-1.25906551, 1.51392376, 1.34587538, 0.781311392], [0.264455616, -0.313922822, 1.45802069, 1.96025836]]> : tensor<12x4xf32>
    %22 = tune.constant dense<0.000000e+00> : tensor<f32>
    %23 = tune.constant dense<2.000000e+00> : tensor<1x1xf32>
    %24 = tune.sizes ["steps"] : tensor<i64>
    %25 = tune.reshape "t0" %arg0 shape ["steps", 4] : (tensor<?x1x4xf32, #tune.open<"steps">>) -> tensor<?x4xf32, #tune.open<"steps">>
    %26 = tune.reduce "t1" sum %25 axes [1] : (tensor<?x4xf32, #tune.open<"steps">>) -> tensor<?x1xf32, #tune.open<"steps">>
    %27 = tune.reshape "t1:reshape" %26 shape ["steps"] generated : (tensor<?x1xf32, #tune.open<"steps">>) -> tensor<?xf32, #tune.open<"steps">>
    %28 = tune.slice "t2" %25 starts [0, 0] sizes ["steps", 2] steps [1, 1] : (tensor<?x4xf32, #tune.open<"steps">>) -> tensor<?x2xf32, #tune.open<"steps">>
    %29 = tune.binary "t3" add %28, %23 : (tensor<?x2xf32, #tune.open<"steps">>, tensor<1x1xf32>) -> tensor<?x2xf32, #tune.open<"steps">>
    %30 = tune.concat "t4" %28, %29 axis 1 : (tensor<?x2xf32, #tune.open<"steps">>, tensor<?x2xf32, #tune.open<"steps">>) -> tensor<?x4xf32, #tune.open<"steps">>
    %31 = tune.reshape "t5" %30 shape [1, "steps", 4] : (tensor<?x4xf32, #tune.open<"steps">>) -> tensor<1x?x4xf32, #tune.open<"steps">>
    %32 = tune.unary "t6" %27 activation sigmoid : (tensor<?xf32, #tune.open<"steps">>) -> tensor<?xf32, #tune.open<"steps">>
    %33 = tune.reshape "t7" %32 shape [1, 1, "steps"] : (tensor<?xf32, #tune.open<"steps">>) -> tensor<1x1x?xf32, #tune.open<"steps">>
    %34 = tune.reduce "t8" sum %arg0 axes [0, 1, 2] : (tensor<?x1x4xf32, #tune.open<"steps">>) -> tensor<1x1x1xf32>
    %35 = tune.reshape "t8:reshape" %34 shape [] generated : (tensor<1x1x1xf32>) -> tensor<f32>
    %36 = tune.compare "t9" less %22, %35 : (tensor<f32>, tensor<f32>) -> tensor<i1>
    %37 = tune.cast "t10" %27 to f64 : (tensor<?xf32, #tune.open<"steps">>) -> tensor<?xf64, #tune.open<"steps">>
    %38 = tune.matmul "t11:matmul" %arg0, %21 bias %20 generated : (tensor<?x1x4xf32, #tune.open<"steps">>, tensor<12x4xf32>, tensor<12xf32>) -> tensor<?x1x12xf32, #tune.open<"steps">>
    %39 = tune.recurrent "t11:recurrent" lstm %38, %19, %18 cell %17 generated : (tensor<?x1x12xf32, #tune.open<"steps">>, tensor<12x3xf32>, tensor<1x3xf32>, tensor<1x3xf32>) -> tensor<?x1x3xf32, #tune.open<"steps + 1">>
    %40 = tune.slice "t11:slice_3" %39 starts [0, 0, 0] sizes ["steps", 1, 3] steps [1, 1, 1] generated : (tensor<?x1x3xf32, #tune.open<"steps + 1">>) -> tensor<?x1x3xf32, #tune.open<"steps">>
    %41 = tune.reshape "t11" %40 shape ["steps", 1, 1, 3] : (tensor<?x1x3xf32, #tune.open<"steps">>) -> tensor<?x1x1x3xf32, #tune.open<"steps">>
    %42 = tune.compare "t12" less %16, %27 : (tensor<1xf32>, tensor<?xf32, #tune.open<"steps">>) -> tensor<?xi1, #tune.open<"steps">>
    %43 = tune.nonzero "t13:nonzero" %42 generated : (tensor<?xi1, #tune.open<"steps">>) -> tensor<?xi64, #tune.open<"steps + 1">>
    %44 = tune.slice "t13:slice" %43 starts ["steps"] sizes [1] steps [1] generated : (tensor<?xi64, #tune.open<"steps + 1">>) -> tensor<1xi64>
    %45 = tune.read_size "t13:read_size" %44 size "found" generated : (tensor<1xi64>) -> tensor<1xi64>
    %46 = tune.slice "t13" %43 starts [0] sizes ["found"] steps [1] : (tensor<?xi64, #tune.open<"steps + 1">>) -> tensor<?xi64, #tune.open<"found">>
    %47 = tune.reshape "t13:reshape" %46 shape [1, "found"] generated : (tensor<?xi64, #tune.open<"found">>) -> tensor<1x?xi64, #tune.open<"found">>
    %48 = tune.nms "t14:nms" %31, %33, %15 k "min(steps, 3)" generated : (tensor<1x?x4xf32, #tune.open<"steps">>, tensor<1x1x?xf32, #tune.open<"steps">>, tensor<2xf32>) -> tensor<1x1x?xi64, #tune.open<"min(steps, 3)">>
    %49 = tune.compare "t14:compare" less %14, %48 generated : (tensor<1x1x1xi64>, tensor<1x1x?xi64, #tune.open<"min(steps, 3)">>) -> tensor<1x1x?xi1, #tune.open<"min(steps, 3)">>
    %50 = tune.reshape "t14:reshape" %49 shape ["min(steps, 3)"] generated : (tensor<1x1x?xi1, #tune.open<"min(steps, 3)">>) -> tensor<?xi1, #tune.open<"min(steps, 3)">>
    %51 = tune.nonzero "t14:nonzero" %50 generated : (tensor<?xi1, #tune.open<"min(steps, 3)">>) -> tensor<?xi64, #tune.open<"min(steps, 3) + 1">>
    %52 = tune.slice "t14:slice" %51 starts ["min(steps, 3)"] sizes [1] steps [1] generated : (tensor<?xi64, #tune.open<"min(steps, 3) + 1">>) -> tensor<1xi64>
    %53 = tune.read_size "t14:read_size" %52 size "found_2" generated : (tensor<1xi64>) -> tensor<1xi64>
    %54 = tune.slice "t14:slice_2" %51 starts [0] sizes ["found_2"] steps [1] generated : (tensor<?xi64, #tune.open<"min(steps, 3) + 1">>) -> tensor<?xi64, #tune.open<"found_2">>
    %55 = tune.reshape "t14:reshape_2" %48 shape ["min(steps, 3)"] generated : (tensor<1x1x?xi64, #tune.open<"min(steps, 3)">>) -> tensor<?xi64, #tune.open<"min(steps, 3)">>
    %56 = tune.gather "t14:gather" %55, %54 axis 0 generated : (tensor<?xi64, #tune.open<"min(steps, 3)">>, tensor<?xi64, #tune.open<"found_2">>) -> tensor<?xi64, #tune.open<"found_2">>
    %57 = tune.reshape "t14:reshape_3" %54 shape [1, "found_2"] generated : (tensor<?xi64, #tune.open<"found_2">>) -> tensor<1x?xi64, #tune.open<"found_2">>
    %58 = tune.slice "t14:slice_3" %13 starts [0, 0] sizes [1, "found_2"] steps [1, 0] generated : (tensor<1x1xi64>) -> tensor<1x?xi64, #tune.open<"found_2">>
    %59 = tune.slice "t14:slice_4" %12 starts [0, 0] sizes [1, "found_2"] steps [1, 0] generated : (tensor<1x1xi64>) -> tensor<1x?xi64, #tune.open<"found_2">>
    %60 = tune.concat "t14:concat_2" %58, %59, %57 axis 0 generated : (tensor<1x?xi64, #tune.open<"found_2">>, tensor<1x?xi64, #tune.open<"found_2">>, tensor<1x?xi64, #tune.open<"found_2">>) -> tensor<3x?xi64, #tune.open<"found_2">>
    %61 = tune.slice "t14:slice_5" %60 starts [0, 0] sizes [2, "found_2"] steps [1, 1] generated : (tensor<3x?xi64, #tune.open<"found_2">>) -> tensor<2x?xi64, #tune.open<"found_2">>
    %62 = tune.reshape "t14:reshape_4" %56 shape [1, "found_2"] generated : (tensor<?xi64, #tune.open<"found_2">>) -> tensor<1x?xi64, #tune.open<"found_2">>
    %63 = tune.concat "t14" %61, %62 axis 0 : (tensor<2x?xi64, #tune.open<"found_2">>, tensor<1x?xi64, #tune.open<"found_2">>) -> tensor<3x?xi64, #tune.open<"found_2">>
    %64 = tune.transpose "t14:transpose" %63 permutation [1, 0] generated : (tensor<3x?xi64, #tune.open<"found_2">>) -> tensor<?x3xi64, #tune.open<"found_2">>
    %65 = tune.slice "t15:slice" %11 starts [0] sizes ["steps"] steps [0] generated : (tensor<1xi64>) -> tensor<?xi64, #tune.open<"steps">>
    %66 = tune.cumsum "t15:cumsum" %65 axis 0 generated : (tensor<?xi64, #tune.open<"steps">>) -> tensor<?xi64, #tune.open<"steps">>
    %67 = tune.binary "t15:binary_2" sub %66, %10 generated : (tensor<?xi64, #tune.open<"steps">>, tensor<1xi64>) -> tensor<?xi64, #tune.open<"steps">>
    %68 = tune.binary "t15:binary_3" mul %67, %9 generated : (tensor<?xi64, #tune.open<"steps">>, tensor<1xi64>) -> tensor<?xi64, #tune.open<"steps">>
    %69 = tune.slice "t15:slice_2" %68 starts [1] sizes [1] steps [1] generated : (tensor<?xi64, #tune.open<"steps">>) -> tensor<1xi64>
    %70 = tune.reshape "t15:reshape_2" %69 shape [1, 1] generated : (tensor<1xi64>) -> tensor<1x1xi64>
    %71 = tune.reshape "t15:reshape_3" %70 shape [1] generated : (tensor<1x1xi64>) -> tensor<1xi64>
    %72 = tune.reshape "t15:reshape_4" %71 shape [1, 1] generated : (tensor<1xi64>) -> tensor<1x1xi64>
    %73 = tune.scatter "t15" replace %25, %72, %8 axis 0 : (tensor<?x4xf32, #tune.open<"steps">>, tensor<1x1xi64>, tensor<1x4xf32>) -> tensor<?x4xf32, #tune.open<"steps">>
    %74 = tune.read_size "t22:read_size" %36 size "taken" generated : (tensor<i1>) -> tensor<i1>
    %extracted = tensor.extract %74[] : tensor<i1>
    %75 = scf.if %extracted -> (tensor<?x2xf32, #tune.open<"steps">>) {
      %88 = tune.matmul "t16" %25, %7 : (tensor<?x4xf32, #tune.open<"steps">>, tensor<2x4xf32>) -> tensor<?x2xf32, #tune.open<"steps">>
      %89 = tune.reshape "t17" %88 shape ["steps", 2] : (tensor<?x2xf32, #tune.open<"steps">>) -> tensor<?x2xf32, #tune.open<"steps">>
      scf.yield %89 : tensor<?x2xf32, #tune.open<"steps">>
    } else {
      %88 = tune.matmul "t19" %25, %6 : (tensor<?x4xf32, #tune.open<"steps">>, tensor<2x4xf32>) -> tensor<?x2xf32, #tune.open<"steps">>
      %89 = tune.reshape "t20" %88 shape ["steps", 2] : (tensor<?x2xf32, #tune.open<"steps">>) -> tensor<?x2xf32, #tune.open<"steps">>
      scf.yield %89 : tensor<?x2xf32, #tune.open<"steps">>
    } {name = "t22"}
    %76 = tune.compare "t32:compare" less %5, %24 generated : (tensor<i64>, tensor<i64>) -> tensor<i1>
    %77:2 = scf.while (%arg1 = %76, %arg2 = %4, %arg3 = %25) : (tensor<i1>, tensor<i64>, tensor<?x4xf32, #tune.open<"steps">>) -> (tensor<i64>, tensor<?x4xf32, #tune.open<"steps">>) {
      %extracted_0 = tensor.extract %arg1[] : tensor<i1>
      scf.condition(%extracted_0) %arg2, %arg3 : tensor<i64>, tensor<?x4xf32, #tune.open<"steps">>
    } do {
    ^bb0(%arg1: tensor<i64>, %arg2: tensor<?x4xf32, #tune.open<"steps">>):
      %88 = tune.matmul "t27" %arg2, %3 : (tensor<?x4xf32, #tune.open<"steps">>, tensor<4x4xf32>) -> tensor<?x4xf32, #tune.open<"steps">>
      %89 = tune.unary "t28" %88 activation tanh : (tensor<?x4xf32, #tune.open<"steps">>) -> tensor<?x4xf32, #tune.open<"steps">>
      %90 = tune.reshape "t30" %89 shape ["steps", 4] : (tensor<?x4xf32, #tune.open<"steps">>) -> tensor<?x4xf32, #tune.open<"steps">>
      %91 = tune.binary "t32:binary" add %arg1, %2 generated : (tensor<i64>, tensor<i64>) -> tensor<i64>
      %92 = tune.compare "t32:compare_2" less %91, %24 generated : (tensor<i64>, tensor<i64>) -> tensor<i1>
      scf.yield %92, %91, %90 : tensor<i1>, tensor<i64>, tensor<?x4xf32, #tune.open<"steps">>
    } attributes {name = "t32"}
    %78 = tune.binary "t33" mul %37, %37 : (tensor<?xf64, #tune.open<"steps">>, tensor<?xf64, #tune.open<"steps">>) -> tensor<?xf64, #tune.open<"steps">>
    %79 = tune.random "t34" uniform %0 shape ["steps", 4] : (tensor<i64>) -> tensor<?x4xf32, #tune.open<"steps">>
    %80 = tune.reshape "cell" %41 shape ["steps", 1, 1, 3] : (tensor<?x1x1x3xf32, #tune.open<"steps">>) -> tensor<?x1x1x3xf32, #tune.open<"steps">>
    %81 = tune.reshape "found" %47 shape [1, "found"] : (tensor<1x?xi64, #tune.open<"found">>) -> tensor<1x?xi64, #tune.open<"found">>
    %82 = tune.reshape "kept" %64 shape ["found_2", 3] : (tensor<?x3xi64, #tune.open<"found_2">>) -> tensor<?x3xi64, #tune.open<"found_2">>
    %83 = tune.reshape "scattered" %73 shape ["steps", 4] : (tensor<?x4xf32, #tune.open<"steps">>) -> tensor<?x4xf32, #tune.open<"steps">>
    %84 = tune.reshape "chosen" %75 shape ["steps", 2] : (tensor<?x2xf32, #tune.open<"steps">>) -> tensor<?x2xf32, #tune.open<"steps">>
    %85 = tune.reshape "repeated" %77#1 shape ["steps", 4] : (tensor<?x4xf32, #tune.open<"steps">>) -> tensor<?x4xf32, #tune.open<"steps">>
    %86 = tune.reshape "squares" %78 shape ["steps"] : (tensor<?xf64, #tune.open<"steps">>) -> tensor<?xf64, #tune.open<"steps">>
    %87 = tune.reshape "noise" %79 shape ["steps", 4] : (tensor<?x4xf32, #tune.open<"steps">>) -> tensor<?x4xf32, #tune.open<"steps">>
    return %80, %81, %82, %83, %84, %85, %86, %87 : tensor<?x1x1x3xf32, #tune.open<"steps">>, tensor<1x?xi64, #tune.open<"found">>, tensor<?x3xi64, #tune.open<"found_2">>, tensor<?x4xf32, #tune.open<"steps">>, tensor<?x2xf32, #tune.open<"steps">>, tensor<?x4xf32, #tune.open<"steps">>, tensor<?xf64, #tune.open<"steps">>, tensor<?x4xf32, #tune.open<"steps">>
  }
}
