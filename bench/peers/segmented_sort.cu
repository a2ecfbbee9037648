/* Prints the seconds that CUB takes to sort random floats within the rows whose int64 offsets are
   in the named file. */
#include <thrust/device_vector.h>

#include <algorithm>
#include <chrono>
#include <cub/device/device_segmented_sort.cuh>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

static __global__ void scramble(float *values, int count) {
  uint64_t i = blockIdx.x * blockDim.x + threadIdx.x, bits = i * 0x9e3779b97f4a7c15;
  if (i < count) values[i] = (float)((bits ^ bits >> 29) * 0xbf58476d1ce4e5b9 >> 40) * 0x1p-24f;
}

int main(int, char **words) {
  std::vector<int64_t> wide(std::filesystem::file_size(words[1]) / sizeof(int64_t));
  std::ifstream(words[1], std::ios::binary)
      .read((char *)wide.data(), wide.size() * sizeof(int64_t));
  thrust::device_vector<int> offsets(std::vector<int>(wide.begin(), wide.end()));
  int count = (int)wide.back(), *starts = offsets.data().get();
  thrust::device_vector<float> in(count), out(count);
  scramble<<<count / 256 + 1, 256>>>(in.data().get(), count);

  size_t bytes = 0;
  auto sort = [&](char *storage) {
    return cub::DeviceSegmentedSort::SortKeys(storage, bytes, in.data().get(), out.data().get(),
                                              count, (int)wide.size() - 1, starts, starts + 1) ||
           cudaDeviceSynchronize();
  };
  if (sort(nullptr)) return 1;
  thrust::device_vector<char> storage(bytes);
  double best = 1e9;
  for (double spent = 0, rounds = 0; rounds < 2 || spent < 0.05; rounds++) {
    auto start = std::chrono::steady_clock::now();
    if (sort(storage.data().get())) return 1;
    double took = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    best = std::min(best, took);
    spent += took;
  }
  std::cout << best << "\n";
}
