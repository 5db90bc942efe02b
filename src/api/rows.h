/* Expands GT_ROW(id, name, api, position, first major, last major, symbol version, signature) for
 * every function, in the order of their ids. It has no include guard, and undefines GT_ROW. */
#define FUNCTION(name, api, ...) GT_ROW(name, #name, GT_API_##api, __VA_ARGS__)
#undef FUNCTION
#undef GT_ROW
