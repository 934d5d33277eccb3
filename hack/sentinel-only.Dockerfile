# A test image with redis-sentinel, but no redis-server and no shell.
FROM redis:8 AS redis
RUN mkdir /out && cp --parents --dereference /usr/local/bin/redis-sentinel \
    $(ldd /usr/local/bin/redis-sentinel | grep -o '/[^ ]*') /out

FROM scratch
COPY --from=redis /out /
ENV PATH=/usr/local/bin
ENTRYPOINT ["redis-sentinel"]
