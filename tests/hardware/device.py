"""The few calls of the CUDA driver that the harness needs."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_float, c_int, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass

MULTIPROCESSOR_COUNT = 16
MAX_SHARED_PER_BLOCK = 97
FUNCTION_MAX_DYNAMIC_SHARED = 8


class DeviceError(Exception):
    pass


@dataclass(frozen=True)
class Launch:
    blocks: int
    threads: int
    shared_bytes: int = 0


class Device:
    def __init__(self) -> None:
        self.driver = ctypes.CDLL("libcuda.so.1")
        context = c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", byref(context), 0)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        status = getattr(self.driver, name)(*arguments)
        if status:
            text = ctypes.c_char_p()
            self.driver.cuGetErrorName(status, byref(text))
            raise DeviceError(f"{name}: {(text.value or b'').decode()}")

    def attribute(self, number: int) -> int:
        value = c_int()
        self.call("cuDeviceGetAttribute", byref(value), number, 0)
        return value.value

    def upload(self, data: bytes) -> int:
        address = c_uint64()
        self.call("cuMemAlloc_v2", byref(address), c_size_t(len(data)))
        self.call("cuMemcpyHtoD_v2", address, data, c_size_t(len(data)))
        return address.value

    def download(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", data, c_uint64(address), c_size_t(size))
        return data.raw

    def copy(self, to: int, source: int, size: int) -> None:
        self.call("cuMemcpyDtoD_v2", c_uint64(to), c_uint64(source), c_size_t(size))

    def load(self, image: bytes) -> c_void_p:
        module = c_void_p()
        self.call("cuModuleLoadData", byref(module), image)
        return module

    @contextmanager
    def loaded(self, image: bytes) -> Iterator[c_void_p]:
        module = self.load(image)
        yield module
        self.call("cuModuleUnload", module)

    def launch(self, module: c_void_p, kernel: str, shape: Launch, arguments: Sequence[int]) -> None:
        """The driver takes as many of each argument's 16 bytes as the kernel declares."""
        function = c_void_p()
        self.call("cuModuleGetFunction", byref(function), module, kernel.encode())
        if shape.shared_bytes:
            self.call("cuFuncSetAttribute", function, FUNCTION_MAX_DYNAMIC_SHARED, shape.shared_bytes)
        values = [ctypes.create_string_buffer(value.to_bytes(16, "little")) for value in arguments]
        pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
        grid, block = (shape.blocks, 1, 1), (shape.threads, 1, 1)
        self.call("cuLaunchKernel", function, *grid, *block, shape.shared_bytes, None, pointers, None)

    def milliseconds(self, module: c_void_p, kernel: str, shape: Launch, arguments: Sequence[int]) -> float:
        start, end, elapsed = c_void_p(), c_void_p(), c_float()
        for event in start, end:
            self.call("cuEventCreate", byref(event), 0)
        self.call("cuEventRecord", start, None)
        self.launch(module, kernel, shape, arguments)
        self.call("cuEventRecord", end, None)
        self.call("cuEventSynchronize", end)
        self.call("cuEventElapsedTime", byref(elapsed), start, end)
        return elapsed.value
