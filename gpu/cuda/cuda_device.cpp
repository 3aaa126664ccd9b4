#include <algorithm>
#include <map>
#include <mutex>

#include "compiler.hpp"
#include "libraries.hpp"

namespace stridewise::gpu {
namespace {

cudaDeviceProp first_device() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) throw Undecided(std::string("there is no GPU: ") + cudaGetErrorString(status));
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, 0));
  if (properties.major < 8) throw Undecided(std::string(properties.name) + " is older than sm_80");
  return properties;
}

class CudaDevice final : public Device {
 public:
  [[nodiscard]] std::string name() const override { return properties_.name; }

  std::shared_ptr<char> allocate(Int bytes) override {
    return std::static_pointer_cast<char>(make(cudaMalloc, cudaFree, static_cast<std::size_t>(bytes)));
  }

  void copy(void* to, const void* from, Int bytes) override {
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(to, from, static_cast<std::size_t>(bytes), cudaMemcpyDefault));
    check(cudaDeviceSynchronize());
  }

  Launch compile(const Kernel& kernel, const std::string& source) override {
    const std::shared_ptr<CUlib_st> library = load(source);
    cudaKernel_t function = nullptr;
    check(cudaLibraryGetKernel(&function, library.get(), "stridewise_kernel"));
    const auto shared_bytes = static_cast<int>(kernel.shared_bytes);
    check(cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
    const dim3 grid(static_cast<unsigned>(kernel.blocks));
    const dim3 block(static_cast<unsigned>(kernel.threads));
    return [library, function, grid, block, shared_bytes](kernels::Arguments arguments, Stream stream) {
      std::array<void*, 1> parameters{&arguments};
      check(
          cudaLaunchKernel(function, grid, block, parameters.data(), shared_bytes, static_cast<cudaStream_t>(stream)));
    };
  }

  Launch prepare(const LibraryCall& call) override { return libraries_.prepare(call); }

  double time(const std::function<void(Stream)>& enqueue) override {
    constexpr std::size_t replays = 5;
    const auto stream = make(cudaStreamCreate, cudaStreamDestroy);
    enqueue(stream.get());
    check(cudaStreamSynchronize(stream.get()));
    const auto graph = capture(stream.get(), enqueue);
    const auto replay = make(cudaGraphInstantiate, cudaGraphExecDestroy, graph.get(), 0ULL);
    // The replays are enqueued back to back, behind one that is not timed, so no interval holds the host's latency.
    std::array<std::shared_ptr<CUevent_st>, replays + 1> events;
    for (auto& event : events) event = make(cudaEventCreate, cudaEventDestroy);
    for (const auto& event : events) {
      check(cudaGraphLaunch(replay.get(), stream.get()));
      check(cudaEventRecord(event.get(), stream.get()));
    }
    check(cudaStreamSynchronize(stream.get()));
    std::array<float, replays> milliseconds{};
    for (std::size_t turn = 0; turn < replays; ++turn) {
      check(cudaEventElapsedTime(&milliseconds.at(turn), events.at(turn).get(), events.at(turn + 1).get()));
    }
    std::ranges::sort(milliseconds);
    return milliseconds[replays / 2] * 1e-3;
  }

 private:
  std::shared_ptr<CUlib_st> load(const std::string& source) {
    constexpr std::size_t most_remembered = 4096;
    std::unique_lock lock(mutex_);
    if (const auto known = loaded_.find(source); known != loaded_.end()) return known->second;
    lock.unlock();
    const std::string cubin = compile_to_cubin(source, 10 * properties_.major + properties_.minor);
    const auto library =
        make(cudaLibraryLoadData, cudaLibraryUnload, cubin.data(), nullptr, nullptr, 0U, nullptr, nullptr, 0U);
    lock.lock();
    if (loaded_.size() >= most_remembered) loaded_.clear();
    return loaded_[source] = library;
  }

  cudaDeviceProp properties_ = first_device();
  Libraries libraries_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<CUlib_st>> loaded_;
};

}  // namespace
}  // namespace stridewise::gpu

extern "C" stridewise::gpu::Device* stridewise_open_cuda() { return new stridewise::gpu::CudaDevice(); }
