"""Runs a test's own kernel through OpenCL's C interface."""

import ctypes
from ctypes import byref, c_char_p, c_size_t, c_uint64, c_void_p

ALL_DEVICES, USE_HOST_MEMORY = c_uint64(0xFFFFFFFF), c_uint64(8)


def run_kernel(source, name, threads, group_size, *arguments):
    """Bytes are passed by value. Arrays are changed in place."""
    cl = ctypes.CDLL("libOpenCL.so.1")

    def create(function, *arguments):
        function.restype, status = c_void_p, ctypes.c_int()
        handle = function(*arguments, byref(status))
        assert status.value == 0, function.__name__
        return c_void_p(handle)

    def call(function, *arguments):
        assert function(*arguments) == 0, function.__name__

    platform, device = c_void_p(), c_void_p()
    call(cl.clGetPlatformIDs, 1, byref(platform), None)
    call(cl.clGetDeviceIDs, platform, ALL_DEVICES, 1, byref(device), None)
    context = create(cl.clCreateContext, None, 1, byref(device), None, None)
    queue = create(cl.clCreateCommandQueue, context, device, c_uint64(0))
    program = create(cl.clCreateProgramWithSource, context, 1, byref(c_char_p(source.encode())), None)
    call(cl.clBuildProgram, program, 0, None, b"-cl-std=CL3.0", None, None)
    kernel = create(cl.clCreateKernel, program, name.encode())
    for index, array in enumerate(arguments):
        if isinstance(array, bytes):
            call(cl.clSetKernelArg, kernel, index, c_size_t(len(array)), array)
            continue
        buffer = create(cl.clCreateBuffer, context, USE_HOST_MEMORY, c_size_t(array.nbytes), array.ctypes)
        call(cl.clSetKernelArg, kernel, index, c_size_t(ctypes.sizeof(buffer)), byref(buffer))
    sizes = byref(c_size_t(threads)), byref(c_size_t(group_size))
    call(cl.clEnqueueNDRangeKernel, queue, kernel, 1, None, *sizes, 0, None, None)
    call(cl.clFinish, queue)
