# Builds and sorts nested hashes of strings.
my $total = 0;
for my $round (1 .. 8) {
    my %index;
    push @{ $index{ "word" . $_ % 5003 }{ $_ % 7 } }, "line $_ of round $round" for 1 .. 100000;
    $total += keys %{ $index{$_} } for sort keys %index;
}
print "$total\n";
