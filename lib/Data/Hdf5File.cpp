//===- Hdf5File.cpp - Groups and datasets of an HDF5 file -----------------===//

#include "Hdf5File.h"

#include "Sources.h"

#include <hdf5.h>
#include <mutex>

namespace tune::data {
namespace {

static_assert(std::is_same_v<hid_t, int64_t>, "needs HDF5 1.10 or later");

/// Held around every call, since most builds of the library are not
/// thread-safe.
std::unique_lock<std::mutex> lockLibrary() {
  static std::mutex mutex;
  std::unique_lock lock(mutex);
  // Its exit handler complains about what a damaged file left open.
  [[maybe_unused]] static const herr_t once = H5dont_atexit();
  // In a thread-safe build, each thread has its own setting.
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  return lock;
}

/// The deepest cause of the call that has just failed.
Error lastError() {
  std::string cause = "unknown error";
  H5Ewalk2(
      H5E_DEFAULT, H5E_WALK_DOWNWARD,
      [](unsigned, const H5E_error2_t *error, void *text) -> herr_t {
        if (error->desc)
          *static_cast<std::string *>(text) = error->desc;
        return 0;
      },
      &cause);
  // Such as "bad version number for layout message".
  if (cause.find("version") != std::string::npos)
    return makeError(cause, "; it may be in a format newer than HDF5 ",
                     H5_VERS_MAJOR, ".", H5_VERS_MINOR,
                     " reads: save it without libver=\"latest\" in h5py, or "
                     "with libver=(\"earliest\", \"v110\")");
  return Error{cause};
}

class Handle {
public:
  explicit Handle(hid_t id) : id(id) {}
  Handle(const Handle &) = delete;
  Handle &operator=(const Handle &) = delete;
  ~Handle() {
    if (id >= 0)
      H5Idec_ref(id);
  }

  bool failed() const { return id < 0; }
  operator hid_t() const { return id; }

private:
  hid_t id;
};

/// The type in which a dataset is read, to be closed by the caller.
hid_t openMemoryType(hid_t dataset) {
  Handle stored(H5Dget_type(dataset));
  // The library has no type for float16, but converts from it.
  if (H5Tget_class(stored) == H5T_FLOAT)
    return H5Tcopy(H5Tget_size(stored) <= 4 ? H5T_NATIVE_FLOAT
                                            : H5T_NATIVE_DOUBLE);
  return H5Tget_native_type(stored, H5T_DIR_ASCEND);
}

StoredType describeType(hid_t type) {
  size_t size = H5Tget_size(type);
  switch (H5Tget_class(type)) {
  case H5T_FLOAT:
    return parseStoredType(concat("f", size));
  case H5T_INTEGER:
    return parseStoredType(
        concat(H5Tget_sign(type) == H5T_SGN_NONE ? "u" : "i", size));
  case H5T_ENUM: {
    StoredType base = describeType(Handle(H5Tget_super(type)));
    if (H5Tget_nmembers(type) == 2)
      base.name = "bool";
    return base;
  }
  case H5T_OPAQUE:
    return {.size = size, .name = "opaque"};
  case H5T_STRING:
    return {.size = H5Tis_variable_str(type) == 0 ? size : 0, .name = "string"};
  default:
    return {.name = "compound or other"};
  }
}

Status checkFilters(hid_t dataset) {
  Handle properties(H5Dget_create_plist(dataset));
  for (int i = 0; i < H5Pget_nfilters(properties); ++i) {
    char name[64] = "";
    H5Z_filter_t filter = H5Pget_filter2(properties, i, nullptr, nullptr,
                                         nullptr, sizeof(name), name, nullptr);
    if (H5Zfilter_avail(filter) <= 0)
      return makeError("is compressed with '", name, "' (filter ", filter,
                       "), expected gzip or no compression");
  }
  return {};
}

/// The cache would otherwise grow with the number of records that were read.
void limitCache(hid_t access) {
  H5AC_cache_config_t cache{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  H5Pget_mdc_config(access, &cache);
  cache.set_initial_size = true;
  cache.initial_size = cache.min_size = cache.max_size = 1 << 19;
  H5Pset_mdc_config(access, &cache);
}

} // namespace

bool isHdf5(const std::string &path) {
  auto lock = lockLibrary();
  return H5Fis_hdf5(path.c_str()) > 0;
}

Result<std::unique_ptr<Hdf5File>> Hdf5File::open(const std::string &path) {
  if (!isHdf5(path))
    return makeError("is not an HDF5 file");
  auto lock = lockLibrary();
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  limitCache(access);
  hid_t file = H5Fopen(path.c_str(), H5F_ACC_RDONLY, access);
  if (file < 0)
    return lastError();
  return std::make_unique<Hdf5File>(file);
}

Hdf5File::~Hdf5File() {
  auto lock = lockLibrary();
  H5Fclose(file);
}

Result<std::vector<std::string>>
Hdf5File::list(const std::string &group) const {
  auto lock = lockLibrary();
  Handle opened(H5Gopen2(file, group.c_str(), H5P_DEFAULT));
  std::vector<std::string> names;
  auto add = [](hid_t, const char *name, const H5L_info_t *,
                void *list) -> herr_t {
    static_cast<std::vector<std::string> *>(list)->emplace_back(name);
    return 0;
  };
  if (opened.failed() || H5Literate(opened, H5_INDEX_NAME, H5_ITER_NATIVE,
                                    nullptr, add, &names) < 0)
    return lastError();
  return names;
}

bool Hdf5File::hasAttribute(const std::string &object,
                            const std::string &name) const {
  auto lock = lockLibrary();
  return H5Aexists_by_name(file, object.c_str(), name.c_str(), H5P_DEFAULT) > 0;
}

Result<Hdf5File::Dataset> Hdf5File::describe(const std::string &dataset) const {
  auto lock = lockLibrary();
  Handle opened(H5Dopen2(file, dataset.c_str(), H5P_DEFAULT));
  if (opened.failed())
    return lastError();
  Handle space(H5Dget_space(opened));
  hsize_t sizes[H5S_MAX_RANK];
  int rank = H5Sget_simple_extent_dims(space, sizes, nullptr);
  if (rank < 0)
    return lastError();
  if (H5Sget_simple_extent_npoints(space) <= 0)
    return makeError("is empty");
  return Dataset{describeType(Handle(openMemoryType(opened))),
                 rt::Shape(sizes, sizes + rank)};
}

Status Hdf5File::read(const std::string &dataset, std::span<char> bytes) const {
  auto lock = lockLibrary();
  Handle opened(H5Dopen2(file, dataset.c_str(), H5P_DEFAULT));
  if (opened.failed())
    return lastError();
  Handle type(openMemoryType(opened)), space(H5Dget_space(opened));
  if (H5Sget_simple_extent_npoints(space) * H5Tget_size(type) != bytes.size())
    return makeError("has changed since the file was opened");
  if (H5Dread(opened, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes.data()) >= 0)
    return {};
  Error cause = lastError();
  TUNE_TRY(checkFilters(opened));
  return cause;
}

} // namespace tune::data
