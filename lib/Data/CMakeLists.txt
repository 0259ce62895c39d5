# Debian's CMake package for libzip fails unless libzip's tools are installed.
find_path(TUNE_ZIP_INCLUDE_DIR zip.h REQUIRED)
find_library(TUNE_ZIP_LIBRARY zip REQUIRED)
find_package(Iconv REQUIRED)
find_package(ZLIB REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_path(TUNE_EXIF_INCLUDE_DIR libexif/exif-data.h REQUIRED)
find_library(TUNE_EXIF_LIBRARY exif REQUIRED)
find_path(TUNE_UTF8PROC_INCLUDE_DIR utf8proc.h REQUIRED)
find_library(TUNE_UTF8PROC_LIBRARY utf8proc REQUIRED)
# Debian's shared HDF5 would load thirty more libraries, for S3, into each tool.
find_path(TUNE_HDF5_INCLUDE_DIR hdf5.h PATH_SUFFIXES hdf5/serial REQUIRED)
find_library(TUNE_HDF5_LIBRARY NAMES libhdf5_serial.a libhdf5.a hdf5 NAMES_PER_DIR REQUIRED)
# Its static one is not position independent, so only programs can link that.
find_library(TUNE_HDF5_SHARED_LIBRARY NAMES hdf5_serial hdf5 NAMES_PER_DIR REQUIRED)
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
set(hdf5 $<IF:${is_program},${TUNE_HDF5_LIBRARY},${TUNE_HDF5_SHARED_LIBRARY}>)
# The wheel has a way around that, in python/wheel/Streams.c.
if(SKBUILD)
  set(hdf5 ${TUNE_HDF5_LIBRARY})
endif()
find_library(TUNE_SZIP_LIBRARY sz REQUIRED)

tune_add_library(TuneData
  FOLDER .
  LINK TuneRuntime TuneSupport
  LINK_PRIVATE
    ${TUNE_EXIF_LIBRARY} ${hdf5} ${TUNE_SZIP_LIBRARY} ${TUNE_ZIP_LIBRARY}
    ${TUNE_UTF8PROC_LIBRARY} Iconv::Iconv JPEG::JPEG PNG::PNG ZLIB::ZLIB ${CMAKE_DL_LIBS})
target_include_directories(TuneData SYSTEM PRIVATE
  ${TUNE_EXIF_INCLUDE_DIR} ${TUNE_HDF5_INCLUDE_DIR} ${TUNE_UTF8PROC_INCLUDE_DIR}
  ${TUNE_ZIP_INCLUDE_DIR})
