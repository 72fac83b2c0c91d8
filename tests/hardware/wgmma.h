// The accumulator of a 64 by 64 warpgroup MMA, as inline PTX names and binds it.
#pragma once

#define ACCUMULATOR                                                                                       \
    "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26," \
    "%27,%28,%29,%30,%31}"
#define BIND_4(c) "+f"((c)[0]), "+f"((c)[1]), "+f"((c)[2]), "+f"((c)[3])
#define BIND_16(c) BIND_4(c), BIND_4((c) + 4), BIND_4((c) + 8), BIND_4((c) + 12)
#define BIND_32(c) BIND_16(c), BIND_16((c) + 16)
