# The Julia process that serves julia.c. Descriptor 3 is a socket, and 4 the memory that holds the tensors.
# A request is fields that each end with a NUL: the memory's size, file, module, function, the number of tensors, and for
# each its dtype, offset and sizes. The reply is one such field: empty, or an error's text.
module HybridWorker

const TYPES = Dict{String,DataType}(lowercase(string(T)) => T for T in
    (Bool, Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64, Float16, Float32, Float64))
TYPES["complex64"], TYPES["complex128"] = ComplexF32, ComplexF64
const files = Dict{String,Tuple{Any,Module}}()
const memory = Ref((Ptr{UInt8}(0), 0))

field(socket) = readuntil(socket, '\0')
number(socket) = parse(Int, field(socket))

function map_memory(bytes)
    start, mapped = memory[]
    bytes == mapped && return start
    mapped > 0 && ccall(:munmap, Cint, (Ptr{UInt8}, Csize_t), start, mapped)
    read_and_write, shared = 3, 1
    start = ccall(:mmap, Ptr{UInt8}, (Ptr{UInt8}, Csize_t, Cint, Cint, Cint, Int64), C_NULL, bytes, read_and_write, shared, 4, 0)
    start == Ptr{UInt8}(-1) && exit(1)
    memory[] = (start, bytes)
    return start
end

function read_tensor(socket, start)
    T, offset = TYPES[field(socket)], number(socket)
    sizes = Tuple(parse(Int, size) for size in split(field(socket)))
    return unsafe_wrap(Array, Ptr{T}(start + offset), sizes)
end

# Each file gets a namespace of its own, so that two may use one module name. An edited file is loaded again.
function load(path)
    facts = stat(path)
    version = (facts.mtime, facts.size, facts.inode)
    if !haskey(files, path) || files[path][1] != version
        holder = Core.eval(Main, :(module $(Symbol("File", length(files), "_", time_ns())) end))
        Base.include(holder, path)
        files[path] = (version, holder)
    end
    return files[path][2]
end

member(holder, name) = isdefined(holder, Symbol(name)) ? getfield(holder, Symbol(name)) : nothing

function call(path, module_name, name, tensors)
    found = load(path)
    for part in split(module_name, '.')
        found = Base.invokelatest(member, found, part)
        found isa Module || return "there is no module '$module_name' in that file"
    end
    f = Base.invokelatest(member, found, name)
    f === nothing && return "the module '$module_name' has no function '$name'"
    Base.invokelatest(f, tensors...)
    return ""
end

describe(error) = "Julia raised " * replace(sprint(showerror, error; context = :limit => true), '\0' => ' ')

function serve(socket)
    while !eof(socket)
        start = map_memory(number(socket))
        path, module_name, name = field(socket), field(socket), field(socket)
        tensors = Any[read_tensor(socket, start) for _ in 1:number(socket)]
        reply = try
            call(path, module_name, name, tensors)
        catch error
            Base.invokelatest(describe, error)
        end
        flush(stdout)
        write(replies, reply, '\0')
        flush(replies)
    end
end

const replies = fdio(3)

end

HybridWorker.serve(fdio(3))
