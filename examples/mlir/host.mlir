// The host program. It runs @model on 64 made-up images, and prints a line for
// each element of each result: the number, then its bits.

func.func private @printF32(f32)
func.func private @printI64(i64)
func.func private @printComma()
func.func private @printNewline()

func.func @main() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %classes = arith.constant 8 : index
  %samples = arith.constant 64 : index
  scf.for %sample = %c0 to %samples step %c1 {
    %image = tensor.generate {
    ^bb0(%n: index, %y: index, %x: index, %c: index):
      %place = affine.apply affine_map<(s, y, x, c) -> (s * 768 + y * 48 + x * 3 + c)>(%sample, %y, %x, %c)
      %whole = arith.index_cast %place : index to i32
      %square = arith.muli %whole, %whole : i32
      %angle = arith.uitofp %square : i32 to f32
      %pixel = math.sin %angle : f32
      tensor.yield %pixel : f32
    } : tensor<1x16x16x3xf32>
    %scores = func.call @model(%image) : (tensor<1x16x16x3xf32>) -> tensor<1x8xf32>
    scf.for %class = %c0 to %classes step %c1 {
      %score = tensor.extract %scores[%c0, %class] : tensor<1x8xf32>
      %bits = arith.bitcast %score : f32 to i32
      %wide = arith.extui %bits : i32 to i64
      func.call @printF32(%score) : (f32) -> ()
      func.call @printComma() : () -> ()
      func.call @printI64(%wide) : (i64) -> ()
      func.call @printNewline() : () -> ()
    }
  }
  return
}
