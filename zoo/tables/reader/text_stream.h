#pragma once

#include <arrow/util/compression.h>
#include <iconv.h>

#include "source.h"

namespace boat::zoo::tables {

/// A file's text, unzipped and in UTF-8. Bytes that are not of its encoding become 0xFF, which no
/// UTF-8 text has, so that the reader can name their row.
class TextStream {
 public:
  /// @param encoding As iconv names it, or empty for UTF-8.
  TextStream(const File& file, const std::string& encoding);

  /// Appends about `bytes` more. Returns false, and ends the last line, once there are none left.
  bool append_to(std::string& text, std::int64_t bytes);

  [[nodiscard]] bool is_zipped() const { return gzip_ != nullptr; }

 private:
  void convert_to(std::string& text, bool is_last);

  std::unique_ptr<arrow::util::Codec> gzip_;
  std::shared_ptr<arrow::io::InputStream> stream_;
  std::unique_ptr<void, int (*)(iconv_t)> converter_{nullptr, iconv_close};
  std::string unconverted_;
};

}  // namespace boat::zoo::tables
