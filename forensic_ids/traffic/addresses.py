"""SQL functions on IP addresses in their standard form."""

FUNCTIONS = f"""
CREATE MACRO hex_of_ipv4(ip) AS printf('%02x%02x%02x%02x',
    {", ".join(f"try_cast(split_part(ip, '.', {n}) AS UTINYINT)" for n in range(1, 5))});
CREATE MACRO hex_of_groups(groups) AS
    regexp_replace(':000' || replace(groups, ':', ':000'), ':0*(\\w{{4}})\\b', '\\1', 'g');
CREATE MACRO hex_of_address(ip) AS CASE
    WHEN NOT contains(ip, ':') THEN hex_of_ipv4(ip)
    WHEN contains(ip, '.') THEN '{"ffff":0>24}' || hex_of_ipv4(ip[8:])
    WHEN NOT contains(ip, '::') THEN hex_of_groups(ip)
    ELSE rpad(hex_of_groups('0' || split_part(ip, '::', 1)),
            32 - 4 * len(string_split(split_part(ip, '::', 2), ':'))::INTEGER, '0')
        || hex_of_groups('0' || split_part(ip, '::', 2)) END;

CREATE MACRO bits_of_address(ip) AS try(unhex(hex_of_address(ip))::BIT::VARCHAR);
CREATE MACRO in_network(ip, network) AS contains(ip, ':') = contains(network, ':') AND starts_with(
    bits_of_address(ip), bits_of_address(lower(split_part(network, '/', 1)))[
        :coalesce(nullif(split_part(network, '/', 2), '')::UTINYINT, 128)])
"""
