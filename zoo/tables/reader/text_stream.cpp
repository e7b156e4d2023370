#include "text_stream.h"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>

#include <cerrno>

namespace boat::zoo::tables {

TextStream::TextStream(const File& file, const std::string& encoding)
    : stream_(checked(arrow::io::RandomAccessFile::GetStream(file, 0, checked(file->GetSize())))) {
  if (checked(file->ReadAt(0, 2))->ToString() == "\x1F\x8B") {
    gzip_ = checked(arrow::util::Codec::Create(arrow::Compression::GZIP));
    stream_ = checked(arrow::io::CompressedInputStream::Make(gzip_.get(), stream_));
  }
  if (encoding.empty()) return;
  const bool is_marked = checked(file->ReadAt(0, 3))->ToString() == "\xEF\xBB\xBF";
  TORCH_CHECK_VALUE(!is_marked || encoding.ends_with('8'),
                    "it starts with the byte-order mark of UTF-8, so leave out --encoding");
  auto* converter = iconv_open("UTF-8", encoding.c_str());
  TORCH_CHECK_VALUE(reinterpret_cast<std::intptr_t>(converter) != -1, "there is no encoding '",
                    encoding, "'. Usual ones are windows-1252, ISO-8859-1, UTF-16 and Shift_JIS.");
  converter_.reset(converter);
}

bool TextStream::append_to(std::string& text, std::int64_t bytes) {
  const auto block = checked(stream_->Read(bytes));
  const bool is_last = block->size() < bytes;
  (converter_ ? unconverted_ : text) += std::string_view(*block);
  if (converter_) convert_to(text, is_last);
  if (is_last && !text.empty() && !text.ends_with('\n') && !text.ends_with('\r')) text += '\n';
  return !is_last;
}

void TextStream::convert_to(std::string& text, bool is_last) {
  char* from = unconverted_.data();
  auto left = unconverted_.size();
  std::string block(1 << 16, '\0');
  for (bool is_cut = false; left > 0 && !is_cut;) {
    char* to = block.data();
    auto room = block.size();
    const bool failed =
        iconv(converter_.get(), &from, &left, &to, &room) == SIZE_MAX && errno != E2BIG;
    is_cut = failed && errno == EINVAL && !is_last;  // The next bytes complete the character.
    text.append(block.data(), to);
    if (!failed || is_cut) continue;
    text += '\xFF';
    ++from;
    --left;
  }
  unconverted_.erase(0, unconverted_.size() - left);
}

}  // namespace boat::zoo::tables
