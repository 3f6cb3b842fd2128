#include "trace/fold/trace_handle.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <filesystem>

#include "support/error.h"

namespace heapscope::trace {
namespace {

std::string link_to(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

Descriptor duplicate_of(const Descriptor& file) { return Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)); }

}  // namespace

TraceHandle::TraceHandle(const Descriptor& file) : file_(duplicate_of(file)), by_name_(duplicate_of(file)) {}

std::string TraceHandle::path() const {
  const std::lock_guard lock(mutex_);
  std::error_code unnamed;
  return std::filesystem::read_symlink(link_to(by_name_), unnamed);
}

Descriptor TraceHandle::reopen_for_reading() const {
  const std::lock_guard lock(mutex_);
  Descriptor file = open_for_reading(link_to(file_));
  if (!file) throw Error("it cannot be read: {}", errno_text());
  return file;
}

void TraceHandle::apply_locks(const Descriptor& file) const {
  struct flock while_recording = {.l_type = F_WRLCK};
  if (shows_recorder_) fcntl(file.get(), F_OFD_SETLK, &while_recording);
  flock(file.get(), is_completing_ ? LOCK_EX | LOCK_NB : LOCK_UN);
}

void TraceHandle::show_recorder() {
  const std::lock_guard lock(mutex_);
  shows_recorder_ = true;
  apply_locks(file_);
}

void TraceHandle::set_completing(bool is_completing) {
  const std::lock_guard lock(mutex_);
  is_completing_ = is_completing;
  apply_locks(file_);
}

TraceHandle::Successor::Successor(const TraceHandle& trace) {
  const std::filesystem::path path = trace.path();
  own_path_ = path.parent_path() / fmt::format(".heapscope-fold-{}", getpid());
  file_ = Descriptor(open(path.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file_ && errno == EOPNOTSUPP) {  // as on NFS
    file_ = Descriptor(open(own_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR));
    has_name_ = static_cast<bool>(file_);
  }
  if (!file_) throw Error("no file can be made in {}: {}", path.parent_path().string(), errno_text());
}

TraceHandle::Successor::~Successor() {
  if (has_name_) unlink(own_path_.c_str());
}

Descriptor TraceHandle::Successor::duplicate() const { return duplicate_of(file_); }

void TraceHandle::replace_with(Successor& successor) {
  const std::string name = path();
  const std::lock_guard lock(mutex_);
  struct stat status {};
  if (fstat(file_.get(), &status) != 0 || status.st_nlink == 0) throw Error("it was deleted");
  const int file = successor.file_.get();
  // A hardened unit's seccomp filter kills for any chown, also for one that changes nothing.
  struct stat fresh {};
  const bool has_owner = fstat(file, &fresh) == 0 && fresh.st_uid == status.st_uid && fresh.st_gid == status.st_gid;
  if (has_owner || fchown(file, status.st_uid, status.st_gid) == 0) fchmod(file, status.st_mode & ACCESSPERMS);
  apply_locks(successor.file_);

  const char* own_path = successor.own_path_.c_str();
  if (!successor.has_name_)
    successor.has_name_ =
        linkat(AT_FDCWD, link_to(successor.file_).c_str(), AT_FDCWD, own_path, AT_SYMLINK_FOLLOW) == 0;
  if (!successor.has_name_ || rename(own_path, name.c_str()) != 0)
    throw Error("it cannot be replaced: {}", errno_text());
  successor.has_name_ = false;

  // /proc shows a file that was made without a name as deleted for ever, so `path` needs a descriptor opened by name.
  by_name_ = Descriptor(open(name.c_str(), O_PATH | O_CLOEXEC | O_NOFOLLOW));
  std::swap(file_, successor.file_);
}

}  // namespace heapscope::trace
