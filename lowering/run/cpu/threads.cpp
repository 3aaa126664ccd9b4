#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include <cblas.h>
#include <pthread.h>
#include <stridewise/algebra/stop.hpp>
#include <stridewise/lowering/run/cpu/threads.hpp>

namespace stridewise::lowering::cpu {
namespace {

struct Job {
  const std::function<void(Int, Int)>& work;
  Int count;
  Int threads;
  std::stop_token stop = Stoppable::token();
  std::atomic<Int> next = 0;
  std::atomic<Int> helpers = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr failure;

  /// Ranges shrink as the work runs out, so that few are handed out and all threads end together.
  void take_turns() {
    const Int least = std::max<Int>(1, count / (32 * threads));
    const Stoppable stoppable(stop);
    for (Int first = next; first < count;) {
      const Int end = std::min(count, first + std::max(least, (count - first) / (2 * threads)));
      if (!next.compare_exchange_weak(first, end)) continue;
      try {
        work(first, end);
      } catch (...) {
        if (!failed.exchange(true)) failure = std::current_exception();
        next = count;
      }
      first = next;
    }
  }
};

class Pool {
 public:
  /// While the pool has one job, other callers work alone.
  void run(Job& job) {
    const bool shared = offer(job);
    job.take_turns();
    if (!shared) return;
    {
      const std::scoped_lock lock(mutex_);
      job_ = nullptr;
    }
    while (job.helpers > 0) std::this_thread::yield();
  }

 private:
  bool offer(Job& job) {
    const std::scoped_lock lock(mutex_);
    if (job_ != nullptr) return false;
    for (; workers_ + 1 < job.threads; ++workers_) std::thread([this] { serve(); }).detach();
    job_ = &job;
    offered_.notify_all();
    return true;
  }

  [[noreturn]] void serve() {
    while (true) {
      std::unique_lock lock(mutex_);
      offered_.wait(lock,
                    [&] { return job_ != nullptr && job_->next < job_->count && job_->helpers + 1 < job_->threads; });
      Job& job = *job_;
      ++job.helpers;
      lock.unlock();
      job.take_turns();
      --job.helpers;
    }
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  Job* job_ = nullptr;
  Int workers_ = 0;
};

/// It is never destroyed, as its threads never end. A forked child has none of them, and starts a pool of its own.
Pool& pool() {
  static Pool* current = [] {
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
    return new Pool;
  }();
  return *current;
}

}  // namespace

Int thread_count() { return std::max(1, openblas_get_num_threads()); }

void share_out(Int count, const std::function<void(Int, Int)>& work) {
  Job job{work, count, std::min(count, thread_count())};
  job.threads > 1 ? pool().run(job) : work(0, count);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace stridewise::lowering::cpu
