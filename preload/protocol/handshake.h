#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdint>
#include <cstring>

// How a process joins a recording. It connects to an abstract socket, which leaves nothing behind, and sends a Hello.
// The Welcome carries two descriptors: the tree's page and the process's own memory.
// Any user can connect to an abstract socket, or take over its name, so each side proves itself with a secret.
namespace heapscope::protocol {

inline constexpr uint32_t kVersion = 4;  // of the whole protocol in this folder

inline constexpr char kConnectionVariable[] = "HEAPSCOPE_CONNECTION";
inline constexpr char kOutputVariable[] = "HEAPSCOPE_OUTPUT";

// Under plain preload, the library starts the recorder with this listening socket open.
inline constexpr int kInheritedSocket = 3;

// The value of kConnectionVariable: random letters.
struct Connection {
  char name[24];
  char process_secret[24];
  char recorder_secret[24];

  // Turns the random bytes that fill the struct into letters.
  void spell() {
    auto* letters = reinterpret_cast<unsigned char*>(this);
    for (size_t i = 0; i < sizeof *this; ++i) letters[i] = 'a' + letters[i] % 26;
  }

  socklen_t fill_address(sockaddr_un& address) const {
    constexpr char kPrefix[] = "\0heapscope-";
    address.sun_family = AF_UNIX;
    std::memcpy(address.sun_path, kPrefix, sizeof kPrefix - 1);
    std::memcpy(address.sun_path + sizeof kPrefix - 1, name, sizeof name);
    return offsetof(sockaddr_un, sun_path) + sizeof kPrefix - 1 + sizeof name;
  }
};

enum class JoinCause : uint32_t { kExec, kFork, kAttach };

struct Hello {
  uint32_t version;
  char secret[24];
  int32_t pid;  // as the process sees it, which differs in another pid namespace
  JoinCause origin;
  uint32_t parent_process_id;  // kFork
  uint32_t first_sequence;     // after a fork, also the parent's next sequence number
  uint64_t fork_number;        // see ForkBegin; 0 if the fork ran no handlers
};

struct Welcome {
  char secret[24];
};

// A Welcome with its descriptors, as sendmsg and recvmsg take it.
struct WelcomeMessage {
  static constexpr size_t kDescriptorBytes = 2 * sizeof(int);
  Welcome welcome{};
  iovec part{&welcome, sizeof welcome};
  alignas(cmsghdr) char control[CMSG_SPACE(kDescriptorBytes)]{};
  msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
};

}  // namespace heapscope::protocol
