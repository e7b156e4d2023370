#include <boat/zoo/data/download.h>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <thread>

#include <boat/zoo/tasks/run.h>
#include <boat/zoo/train/files.h>
#include "support/assertions.h"
#include "support/process.h"

namespace boat::test {
namespace {

namespace fs = std::filesystem;

// The million letters of FIPS 180's test vector.
constexpr std::int64_t kBytes = 1'000'000;
constexpr const char* kChecksum =
    "cdc76e5c9914fb9281a1c7e284d73e67f1809a48a497200e046d39ccc7112cd0";

/// Serves that file on loopback, well or badly according to the first folder in the address.
class Server {
 public:
  Server() : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    socklen_t size = sizeof address;
    TORCH_CHECK(bind(socket_, generic, size) == 0 && listen(socket_, 4) == 0 &&
                getsockname(socket_, generic, &size) == 0);
    port_ = ntohs(address.sin_port);
    thread_ = std::thread([this] {
      for (int client = 0; (client = accept(socket_, nullptr, nullptr)) >= 0; ::close(client)) {
        std::array<char, 4096> request{};
        recv(client, request.data(), request.size() - 1, 0);
        const auto response = respond(request.data());
        send(client, response.data(), response.size(), MSG_NOSIGNAL);
      }
    });
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    shutdown(socket_, SHUT_RDWR);
    thread_.join();
    ::close(socket_);
  }

  [[nodiscard]] std::string host(const std::string& manner) const {
    return c10::str("http://127.0.0.1:", port_, "/", manner, "/");
  }

  std::atomic<std::size_t> bytes_served = 0;
  std::atomic<int> requests = 0;

 private:
  std::string respond(const std::string& request) {
    const auto is = [&](const char* manner) {
      return request.starts_with(c10::str("GET /", manner));
    };
    const int number = ++requests;
    if (is("down")) return "HTTP/1.0 503 Unavailable\r\nRetry-After: 86400\r\n\r\n";
    if (is("busy") && number == 1) return "HTTP/1.0 429 Busy\r\nRetry-After: 2\r\n\r\n";
    if (is("shaky") && number <= 2) return number == 1 ? "" : "HTTP/1.0 502 Bad Gateway\r\n\r\n";
    if (is("moved")) return "HTTP/1.0 302 Found\r\nLocation: /good/file\r\n\r\n";
    if (is("absent")) return "HTTP/1.0 404 Not Found\r\n\r\n";
    const auto range = is("rangeless") ? std::string::npos : request.find("Range: bytes=");
    const auto start = range == std::string::npos ? 0 : std::stoll(request.substr(range + 13));
    std::string body(kBytes - start + (is("long") ? 1 : 0), is("forged") ? 'b' : 'a');
    const auto status = start == 0 ? "200 OK"
                                   : c10::str("206 Partial\r\nContent-Range: bytes ", start, "-",
                                              kBytes - 1, "/", kBytes);
    const auto head =
        c10::str("HTTP/1.0 ", status, "\r\nContent-Length: ", body.size(), "\r\n\r\n");
    if (is("broken") || (is("shaky") && number == 3)) body.resize(1000);
    bytes_served += body.size();
    return head + body;
  }

  int socket_;
  int port_ = 0;
  std::thread thread_;
};

class Download : public testing::Test {
 protected:
  Download() {
    setenv("BOAT_CACHE", cache.path().c_str(), 1);
    unsetenv("BOAT_MIRROR");
    setenv("no_proxy", "127.0.0.1", 1);
  }
  ~Download() override {
    for (const auto* name :
         {"BOAT_CACHE", "BOAT_MIRROR", "HF_ENDPOINT", "HF_HUB_CACHE", "HF_HUB_OFFLINE"})
      unsetenv(name);
  }

  fs::path fetch(const std::vector<std::string>& manners) {
    zoo::RemoteFolder remote{"set", {}, {{"file", kBytes, kChecksum}}};
    for (const auto& manner : manners) remote.hosts.push_back(server.host(manner));
    const auto note = [&](const zoo::RemoteFile& /*file*/, std::int64_t bytes) {
      reported = bytes;
    };
    return zoo::download(remote, note) / "file";
  }

  ScratchFolder cache;
  Server server;
  std::int64_t reported = 0;
};

TEST_F(Download, FollowsARedirectReportsProgressAndFetchesOnce) {
  EXPECT_EQ(fetch({"moved"}), cache / "set/file");
  EXPECT_EQ(reported, kBytes);
  EXPECT_EQ(zoo::read_file(fetch({"good"})), std::string(kBytes, 'a'));
  EXPECT_EQ(server.bytes_served, kBytes);
}

TEST_F(Download, KeepsNothingThatFailsItsChecksumAndTriesTheNextHost) {
  EXPECT_ERROR("forged/file: it is not the file", fetch({"forged"}));
  EXPECT_ERROR("long/file: it is not the file", fetch({"long"}));
  EXPECT_ERROR("404", fetch({"absent"}));
  EXPECT_TRUE(fs::is_empty(cache / "set"));
  EXPECT_EQ(zoo::sha256_of(fetch({"absent", "forged", "good"})), kChecksum);
}

TEST_F(Download, GoesOnFromWhereItBrokeOff) {
  EXPECT_ERROR("file could not be downloaded", fetch({"broken"}));
  EXPECT_FALSE(fs::exists(cache / "set/file"));
  EXPECT_EQ(zoo::sha256_of(fetch({"good"})), kChecksum);
  EXPECT_EQ(server.bytes_served, kBytes);
}

TEST_F(Download, TriesAgainAfterADroppedConnectionOrAServersError) {
  EXPECT_EQ(zoo::sha256_of(fetch({"shaky"})), kChecksum);
  EXPECT_EQ(server.bytes_served, kBytes);
  server.requests = 0;
  fs::remove(cache / "set/file");
  EXPECT_ERROR("404", fetch({"absent"}));
  EXPECT_EQ(server.requests, 1);
}

TEST_F(Download, WaitsAsLongAsTheHostAsksUnlessThatIsTooLong) {
  const auto start = std::chrono::steady_clock::now();
  fs::remove(fetch({"busy"}));
  EXPECT_GE(std::chrono::steady_clock::now() - start, std::chrono::seconds(2));
  EXPECT_ERROR("a wait of", fetch({"down"}));
}

TEST_F(Download, AHostThatIsDownIsNotAskedForEachFile) {
  zoo::download({"set",
                 {server.host("down"), server.host("good")},
                 {{"a", kBytes, kChecksum}, {"b", kBytes, kChecksum}, {"c", kBytes, kChecksum}}});
  EXPECT_EQ(server.requests, 1 + 3);
}

TEST_F(Download, FollowsHuggingFacesEndpointOfflineModeAndCache) {
  const zoo::RemoteFolder remote{
      "set", {"https://huggingface.co/owner/model/resolve/abc/"}, {{"file", kBytes, kChecksum}}};
  setenv("HF_ENDPOINT", server.host("good").c_str(), 1);
  setenv("HF_HUB_CACHE", (cache / "hub").c_str(), 1);
  setenv("HF_HUB_OFFLINE", "True", 1);
  const fs::path snapshot = cache / "hub/models--owner--model/snapshots/def";
  fs::create_directories(snapshot);
  zoo::write_file(snapshot / "file", std::string(kBytes, 'b'));
  EXPECT_ERROR("HF_HUB_OFFLINE is set", zoo::download(remote));
  zoo::write_file(snapshot / "file", std::string(kBytes, 'a'));
  EXPECT_EQ(zoo::sha256_of(zoo::download(remote) / "file"), kChecksum);
  EXPECT_EQ(server.requests, 0);

  fs::remove_all(cache / "hub");
  fs::remove(cache / "set/file");
  setenv("HF_HUB_OFFLINE", "0", 1);
  EXPECT_EQ(zoo::sha256_of(zoo::download(remote) / "file"), kChecksum);
  EXPECT_EQ(server.requests, 1);
}

TEST_F(Download, StartsAgainIfTheCachedBytesAreOfNoUse) {
  zoo::write_file(fetch({"good"}), std::string(kBytes, 'b'));
  zoo::write_file(cache / "set/file.partial", "wrong");
  EXPECT_EQ(zoo::sha256_of(fetch({"good"})), kChecksum);
  fs::remove(cache / "set/file");
  EXPECT_EQ(zoo::sha256_of(fetch({"broken", "rangeless"})), kChecksum);
}

TEST_F(Download, ARunWithoutDataAsksTheMirrorForTheOfficialFiles) {
  setenv("BOAT_MIRROR", server.host("absent").c_str(), 1);
  EXPECT_ERROR("/absent/cifar10/cifar-10-binary.tar.gz", zoo::run({.benchmark = "cifar10"}));
}

}  // namespace
}  // namespace boat::test
