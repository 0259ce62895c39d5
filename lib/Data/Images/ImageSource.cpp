//===- ImageSource.cpp - Samples from JPEG and PNG files ------------------===//

#include "../RawInputs.h"
#include "../Sources.h"
#include "Preprocessor.h"
#include "tune/Support/File.h"

namespace tune::data {
namespace {

struct Images {
  std::string path;
  Paths files;

  int64_t countBatches(int64_t batch) const {
    return (std::ssize(files) + batch - 1) / batch;
  }
};

class ImageReader final : public SampleReader {
public:
  ImageReader(std::shared_ptr<const Images> images, Preprocessor preprocessor)
      : images(std::move(images)), preprocessor(std::move(preprocessor)) {}

  int64_t count() const override { return images->countBatches(batch()); }
  std::vector<rt::Shape> shapes(int64_t sample) const override {
    rt::Shape shape = preprocessor.shape().shape;
    shape.front() -= batch() - countItems(sample);
    return {shape};
  }
  std::string origin(int64_t sample) const override {
    return batch() == 1 ? images->files[sample] : "";
  }

  Status read(int64_t sample, std::span<void *const> buffers) override {
    TUNE_TRY(checkSampleNumber(images->path, sample, count()));
    for (int64_t item = 0; item < countItems(sample); ++item) {
      const std::string &file = images->files[sample * batch() + item];
      Result<std::string> bytes = readFile(file);
      TUNE_TRY(bytes);
      if (Status status = load(*bytes, item, buffers.front()); !status)
        return makeError("'", file, "': ", status.error().message);
    }
    return {};
  }

private:
  int64_t batch() const { return preprocessor.shape().batch; }
  int64_t countItems(int64_t sample) const {
    return std::min(batch(), std::ssize(images->files) - sample * batch());
  }

  /// This runs on worker threads, which an exception would end with the
  /// process.
  Status load(std::string_view bytes, int64_t item, void *input) const try {
    Result<Image> image = decodeImage(bytes);
    TUNE_TRY(image);
    return preprocessor.apply(std::move(*image), item, input);
  } catch (const std::bad_alloc &) {
    return makeError("not enough memory to decode the image");
  }

  std::shared_ptr<const Images> images;
  Preprocessor preprocessor;
};

class ImageSource final : public SampleSource {
public:
  ImageSource(std::shared_ptr<const Images> images, ImageSettings settings)
      : images(std::move(images)), settings(std::move(settings)) {}

  bool holdsImages() const override { return true; }

  std::vector<StoredArray>
  arrays(std::span<const InputSpec> inputs) const override {
    if (inputs.size() != 1)
      return {};
    Result<ImageShape> target = findImageShape(inputs.front(), settings);
    if (!target)
      return {};
    rt::Shape shape = target->shape;
    shape.insert(shape.begin(), images->countBatches(target->batch));
    return {{inputs.front().name, "uint8", std::move(shape)}};
  }

  Result<std::unique_ptr<SampleReader>>
  createReader(std::span<const InputSpec> inputs) const override {
    Result<Preprocessor> preprocessor = prepare(inputs);
    if (!preprocessor)
      return makeError("'", images->path, "': ", preprocessor.error().message);
    return {std::make_unique<ImageReader>(images, std::move(*preprocessor))};
  }

private:
  Result<Preprocessor> prepare(std::span<const InputSpec> inputs) const {
    if (inputs.size() != 1)
      return makeError("holds images, but the model has ", inputs.size(),
                       " inputs; use an .npz file");
    Result<Preprocessor> preprocessor =
        Preprocessor::create(inputs.front(), settings);
    if (preprocessor && !inputs.front().hasBatchAxis &&
        images->files.size() % preprocessor->shape().batch != 0)
      return makeError("holds ", images->files.size(), " images, expected a ",
                       "multiple of ", preprocessor->shape().batch,
                       ", which the model takes together");
    return preprocessor;
  }

  std::shared_ptr<const Images> images;
  ImageSettings settings;
};

} // namespace

std::unique_ptr<SampleSource> createImageSource(const std::string &path,
                                                Paths files,
                                                const ImageSettings &settings) {
  return std::make_unique<ImageSource>(
      std::make_shared<Images>(Images{path, std::move(files)}), settings);
}

} // namespace tune::data
